// The keys `surrogate` and `guard` of a model or a part, and the kind "surrogate". All of these
// throw InputError.
#pragma once

#include "study/model_kind.hpp"
#include "study/surrogates/stand_in.hpp"

namespace saltus::study {

surrogate::Action read_action(const Node* key, surrogate::Action usual);

/// A surrogate with no real module behind it. Its inputs are parameters, unless it is a part.
LoadedModel load_bare_surrogate(const Node& root, Files& files, bool is_part);

/// A whole case whose [model] names a surrogate. Removes the keys that only the real model needs.
LoadedModel load_with_surrogate(Node& root, Files& files, std::size_t threads,
                                const Supplied& supplied);

/// A part as a function of `surrogate`'s inputs. `own` is the part's case, and loses the parameters
/// that are not among those. Its run lasts until `stop` at least.
std::shared_ptr<const Mapping> map_part(Node& own, const LoadedModel& real,
                                        const surrogate::Surrogate& surrogate,
                                        double stop = -HUGE_VAL);

/// The surrogate in the place of what it maps. Refuses one that was trained on something else.
LoadedModel stand_in_for(std::shared_ptr<const Mapping> real,
                         std::shared_ptr<const surrogate::Surrogate> surrogate,
                         surrogate::Action action);

/// Takes those two keys out of [model].
void remove_surrogate(Node& root);

/// Reads those two keys of a part's table, if it has them.
void replace_part(const Node& table, Node& own, Files& files, LoadedModel& loaded);

}  // namespace saltus::study
