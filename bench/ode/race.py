"""Timing at equal achieved error, by one rule for Saltus and its peers."""

import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

TARGET_ERROR = 1e-8
TOLERANCES = [10 ** (-k / 4) for k in range(16, 57)]


@dataclass
class Setting:
    """One way to get a gradient, at one tolerance."""

    gradient: Sequence[float]
    seconds: Callable[[], float]


@dataclass
class Entrant:
    name: str
    at_tolerance: Callable[[float], Setting]


def best_time(work: Callable[[], object], seconds: float = 0.25) -> float:
    """Return the least time per call over batches of about two milliseconds."""
    best, calls = float("inf"), 1
    deadline = time.perf_counter() + seconds
    while time.perf_counter() < deadline:
        begun = time.perf_counter()
        for _ in range(calls):
            work()
        best = min(best, (time.perf_counter() - begun) / calls)
        calls = int(2e-3 / best) + 1
    return best


def qualify(entrant: Entrant, error: Callable[[Sequence[float]], float]) -> Setting | None:
    """Return the loosest setting that meets the target, as does the next, so not by luck."""
    candidate: tuple[float, Setting] | None = None
    for tolerance in TOLERANCES:
        try:
            setting = entrant.at_tolerance(tolerance)
        except RuntimeError:
            candidate = None
            continue
        if not error(setting.gradient) <= TARGET_ERROR:
            candidate = None
        elif candidate is None:
            candidate = (tolerance, setting)
        else:
            tolerance, setting = candidate
            print(
                f"  {entrant.name}: tolerance {tolerance:.1e}, "
                f"error {error(setting.gradient):.1e}, {setting.seconds() * 1e6:.1f} us",
                file=sys.stderr,
            )
            return setting
    print(f"  {entrant.name}: does not reach {TARGET_ERROR}", file=sys.stderr)
    return None


def race(
    teams: dict[str, Iterable[Entrant]], error: Callable[[Sequence[float]], float]
) -> dict[str, float]:
    """Return each team's best time. Rounds alternate, so a noisy spell hurts all alike."""
    finalists = {}
    for team, entrants in teams.items():
        qualified = [setting for entrant in entrants if (setting := qualify(entrant, error))]
        if not qualified:
            raise RuntimeError(f"no setting of {team} reaches an error of {TARGET_ERROR}")
        timed = sorted(((each.seconds(), each) for each in qualified), key=lambda pair: pair[0])
        finalists[team] = [each for seconds, each in timed[:2] if seconds < 3 * timed[0][0]]
    best = dict.fromkeys(teams, float("inf"))
    for _ in range(7):
        for team, settings in finalists.items():
            best[team] = min(best[team], *(setting.seconds() for setting in settings))
    return best
