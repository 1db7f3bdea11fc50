#include "saltus/modelica/load.hpp"

#include "base/text_file.hpp"
#include "modelica/read.hpp"

namespace saltus::modelica {

std::shared_ptr<const march::Model> load(const std::filesystem::path& file,
                                         const Options& options) {
  return load_text(read_text_file(file), options, file.string());
}

std::shared_ptr<const march::Model> load_text(std::string_view text, const Options& options,
                                              const std::string& file) {
  return ode::make_model(read_system(decode_text(text, file), file, options.extra_outputs,
                                     options.changed, options.folders),
                         options.time);
}

}  // namespace saltus::modelica
