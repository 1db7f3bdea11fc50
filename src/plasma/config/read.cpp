#include "plasma/config/read.hpp"

#include <fmt/format.h>

#include "base/python.hpp"
#include "base/text_file.hpp"
#include "base/words.hpp"
#include "plain_script.hpp"

namespace saltus::plasma {
namespace {

// Answers {"config": ..., "lines": {key: [line, {...}]}} or {"error": text, "line": number}.
// It follows `plain_script`.
constexpr const char* export_configuration = R"python(
import ast, json, types

def literal_key(node):
    try: return key_text(ast.literal_eval(node))
    except Exception: return None

def lines_of(node, names):
    if isinstance(node, ast.Name): return names.get(node.id, {})
    if isinstance(node, ast.BinOp): return {**lines_of(node.left, names), **lines_of(node.right, names)}
    if isinstance(node, (ast.List, ast.Tuple)):
        entries = [(str(i), item, item) for i, item in enumerate(node.elts)]
    elif isinstance(node, ast.Dict):
        entries = [(key and literal_key(key), key, item) for key, item in zip(node.keys, node.values)]
    elif isinstance(node, ast.Call):
        entries = [(None, None, item) for item in node.args[:1] if not isinstance(item, ast.List)]
        entries += [(word.arg, word.value, word.value) for word in node.keywords]
    else:
        return {}
    lines = {}
    for text, place, item in entries:
        if text is not None: lines[text] = [place.lineno, lines_of(item, names)]
        elif place is None or place is item: lines.update(lines_of(item, names))
    return json.loads(json.dumps(lines))

def find_lines(tree):
    names = {}
    for statement in tree.body:
        if not isinstance(statement, (ast.Assign, ast.AnnAssign)): continue
        for target in getattr(statement, "targets", None) or [statement.target]:
            keys = []
            while isinstance(target, ast.Subscript):
                keys.insert(0, literal_key(target.slice))
                target = target.value
            if not isinstance(target, ast.Name) or None in keys: continue
            inner = lines_of(statement.value, names)
            if not keys:
                names[target.id] = inner
                continue
            lines = names.setdefault(target.id, {})
            for key in keys[:-1]: lines = lines.setdefault(key, [0, {}])[1]
            lines[keys[-1]] = [statement.lineno, json.loads(json.dumps(inner))]
    return names.get("CONFIG", {})

def describe(error, path):
    line, frame = 0, error.__traceback__
    while frame:
        if frame.tb_frame.f_code.co_filename == path: line = frame.tb_lineno
        frame = frame.tb_next
    text = str(error)
    if isinstance(error, SyntaxError) and error.filename == path:
        line, text = error.lineno or 0, error.msg
    text = " ".join(f"{type(error).__name__}: {text}".split())[:1000]
    if isinstance(error, ImportError):
        text += f"; install it for {sys.executable}, or set SALTUS_PYTHON to a Python that has it"
    return {"error": "Python stopped with " + text, "line": line}

def export(path):
    sys.path.insert(0, os.path.dirname(path))
    sys.argv = [path]
    module = sys.modules["saltus_scenario"] = types.ModuleType("saltus_scenario")
    module.__file__ = path
    try:
        with open(path, "rb") as source: tree = ast.parse(source.read(), path)
        exec(compile(tree, path, "exec"), module.__dict__)
        if not isinstance(getattr(module, "CONFIG", None), Mapping):
            return {"error": "the file must define a dict named CONFIG", "line": 0}
        lines = find_lines(tree)
        return {"config": plain(module.CONFIG, []), "lines": lines}
    except Unusable as error:
        (keys, text), line = error.args, 0
        for key in keys:
            found, lines = lines.get(key, [0, {}])
            line = found or line
        return {"error": f"'{'.'.join(keys)}' {text}", "line": line}
    except BaseException as error:
        return describe(error, path)

os.set_inheritable(3, False)
answer = export(os.path.abspath(sys.argv[1]))
with open(3, "wb") as channel:
    channel.write(json.dumps(answer, ensure_ascii=False).encode("utf-8", "replace"))
)python";

// A key whose line is not known gets that of the table around it.
void place(Node& node, const Node* lines) {
  for (std::size_t i = 0; i < node.children.size(); ++i) {
    Node& child = node.children[i];
    const std::string key = node.is_table() ? child.key : std::to_string(i);
    const Node* entry = lines == nullptr ? nullptr : lines->find(key);
    child.path = node.path.empty() ? key : fmt::format("{}.{}", node.path, key);
    child.where = node.where;
    if (entry != nullptr && entry->children[0].integer > 0) {
      child.where.line = static_cast<int>(entry->children[0].integer);
    }
    place(child, entry == nullptr ? nullptr : &entry->children[1]);
  }
}

Node read_python(const std::string& file) {
  const std::string script = fmt::format("import sys\nif sys.path[0] == '': del sys.path[0]\n{}{}",
                                         plain_script, export_configuration);
  const Node whole{.where = {file}};
  const std::string text = whole.locate([&] { return run_python(script, file); });
  if (text.empty()) whole.fail("Python ended without an answer; is SALTUS_PYTHON a Python 3?");
  Node answer = parse_json(text, file);
  if (const Node* error = answer.find("error")) {
    throw InputError({file, static_cast<int>(answer.children[1].integer)}, error->text);
  }
  Node root = whole;
  root.children = std::move(answer.children[0].children);
  place(root, answer.find("lines"));
  return root;
}

}  // namespace

Node read_configuration(const std::filesystem::path& file) {
  // Read in either case, so that a missing or binary file gets the usual message.
  const std::string text = read_text_file(file);
  if (fold(file.extension().string()) == ".py") return read_python(file.string());
  return parse_json(text, file.string());
}

}  // namespace saltus::plasma
