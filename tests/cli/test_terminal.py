"""Progress and Ctrl-C. A progress line shows that work has begun, so no test guesses a delay."""

import contextlib
import os
import pty
import select
import signal
import subprocess
import time
import unittest

from support import MODEL, PATIENCE, PROGRAM, ProgramTest

ERASE = b"\r\x1b[K"
# Enough steps in each run to be interrupted, and enough starts never to finish.
LONG_FIT = ["fit", "case.toml", "--starts", "100000", "--set", "time.step=1e-3", "--threads", "1"]
LONG_RUN = ["run", "decay.mo", "--set", "time={stop=1e9, step=0.1, max_steps=1e11}"]
LONG_RUN += ["--set", "parameters.k=1e-9", "--set", "output.interval=1e4"]


class Terminal(ProgramTest):
    def start(self, words, stdout=subprocess.DEVNULL, draws=2):
        """Returns once the program has drawn progress on its terminal."""
        self.terminal, other_end = pty.openpty()
        self.addCleanup(os.close, self.terminal)
        process = subprocess.Popen(
            [PROGRAM, *words],
            cwd=self.folder,
            stdout=stdout,
            stderr=other_end,
            env=os.environ | {"TERM": "xterm"},
        )
        os.close(other_end)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        self.screen = b""
        while self.screen.count(ERASE) < draws:
            self.assertTrue(self.read(), self.screen)
        return process

    def read(self):
        self.assertTrue(select.select([self.terminal], [], [], PATIENCE)[0])
        try:
            text = os.read(self.terminal, 4096)
        except OSError:  # The program has ended.
            return False
        self.screen += text
        return bool(text)

    def finish(self, process):
        while self.read():
            pass
        self.assertEqual(process.wait(PATIENCE), 130, self.screen)

    def test_ctrl_c_keeps_the_best_point_and_erases_the_progress(self):
        process = self.start(LONG_FIT)
        process.send_signal(signal.SIGINT)
        self.finish(process)
        _, *lines, last = self.screen.split(ERASE)
        self.assertFalse(any(b"\n" in line for line in lines))
        self.assertRegex(last, b"^(warning: .*\n)*interrupted")
        (self.out / "fit.partial").unlink()
        self.assert_files(self.out)
        self.assertTrue(self.result()["interrupted"])
        self.assertIn("k", self.result()["parameters"])
        self.assertEqual(self.last_time(), 5)

    def test_a_fit_resumes_and_keeps_the_point_of_a_smoothed_stage(self):
        self.write("decay.mo", MODEL.replace("-k * x", "-k * abs(x)"))
        words = ["fit", "case.toml", "--set", "fit.smoothing=0.1", "--set", "time.step=1e-4"]
        words += ["--starts", "100000", "--threads", "1"]
        for resumes in (False, True):
            process = self.start(words)
            process.send_signal(signal.SIGINT)
            self.finish(process)
            self.assertEqual(b"goes on from fit.partial" in self.screen, resumes)
            self.assertEqual(set(self.result()["parameters"]), {"k", "x0"})
        self.assertIn("starts afresh", self.saltus("fit", "case.toml").stderr)
        self.assert_files(self.out)

    def test_a_hang_up_keeps_the_best_point(self):
        # The program would inherit an ignored signal, as under nohup.
        self.addCleanup(signal.signal, signal.SIGHUP, signal.signal(signal.SIGHUP, signal.SIG_DFL))
        process = self.start(LONG_FIT)
        process.send_signal(signal.SIGHUP)
        self.finish(process)
        self.assertIn("k", self.result()["parameters"])
        self.assertLess(len(self.result()["fit"]["starts"]), 100000)

    def test_sigterm_keeps_the_trace_so_far(self):
        # On a busy machine, the first lines of progress can come before the first step.
        process = self.start(LONG_RUN, draws=10)
        process.terminate()
        self.finish(process)
        self.assertTrue(0 < self.last_time() < 1e9)

    @unittest.skipIf("TSAN_OPTIONS" in os.environ, "the sanitizer holds signals back in a write")
    def test_a_second_ctrl_c_ends_at_once(self):
        # With stdout full, the program cannot finish by itself.
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, writer)
        os.set_blocking(writer, False)
        with contextlib.suppress(BlockingIOError):
            while True:
                os.write(writer, b"x" * 512)
        os.set_blocking(writer, True)
        process = self.start(LONG_FIT, stdout=writer)
        process.send_signal(signal.SIGINT)
        while not self.screen.endswith(ERASE):
            self.assertTrue(self.read(), self.screen)
        time.sleep(0.2)  # Two signals close together count as one.
        process.send_signal(signal.SIGINT)
        self.finish(process)
        self.assertNotIn(b"interrupted", self.screen)

    def test_no_progress_without_a_terminal(self):
        done = self.saltus("fit", "case.toml", "--starts", "20", "--set", "time.step=1e-3")
        self.assertNotIn("\x1b", done.stdout + done.stderr)


if __name__ == "__main__":
    unittest.main()
