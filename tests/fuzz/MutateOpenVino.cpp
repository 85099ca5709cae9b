#include "frontends/OpenVino/Importer.h"
#include "frontends/OpenVino/Spelling.h"
#include "tests/fuzz/Mutators.h"
#include "llvm/ADT/StringExtras.h"

#include <pugixml.hpp>
#include <sstream>

using namespace tensorc;

/// A value of the same kind as `old`: a type, a flag, or a list of numbers.
static std::string mutateValue(StringRef name, StringRef old, Dice &dice) {
  constexpr const char *types[] = {"f32", "f32", "i64", "i32", "boolean", "f16",    "f64", "bf16",
                                   "u8",  "i8",  "u64", "u4",  "i4",      "f8e4m3", "nf4"};
  if (name.ends_with("type") && name != "rounding_type")
    return dice.pick(types);
  if (old == "true" || old == "false")
    return old == "true" ? "false" : "true";
  auto items = llvm::to_vector_of<std::string>(openvino::splitList(old));
  std::string item = name == "shape" && dice.roll(3) == 0 ? "?" : std::to_string(dice.getInteger());
  if (int choice = dice.roll(6); choice == 0 || items.empty())
    items.push_back(item);
  else if (choice == 1)
    items.pop_back();
  else
    dice.pick(items) = item;
  return llvm::join(items, ",");
}

/// Gives a Const layer a new list of integers, at the end of `weights`.
static void replaceIntegers(pugi::xml_node data, std::string &weights, Dice &dice) {
  int count = dice.roll(3) ? std::clamp(data.attribute("shape").as_int(1), 0, 8) : dice.roll(5);
  data.attribute("element_type") = "i64";
  data.attribute("shape") = count == 1 && dice.roll(2) ? "" : std::to_string(count).c_str();
  data.attribute("offset") = weights.size();
  data.attribute("size") = count * sizeof(int64_t);
  while (count-- > 0) {
    int64_t value = dice.getInteger();
    weights.append(reinterpret_cast<const char *>(&value), sizeof(value));
  }
}

static void replaceOp(pugi::xml_node layer, Dice &dice) {
  static const auto ops = listOpenVinoOps();
  const auto &[name, since] = dice.pick(ops);
  if (dice.roll(4))
    layer.attribute("type") = name.c_str();
  layer.attribute("version") = ("opset" + std::to_string(dice.roll(2) ? since : 16)).c_str();
}

static void mutateDocument(pugi::xml_document &document, std::string &weights, Dice &dice) {
  auto pick = [&](const char *query) {
    pugi::xpath_node_set found = document.select_nodes(query);
    return found.empty() ? pugi::xpath_node() : found[dice.roll(found.size())];
  };
  auto mutate = [&](const char *query) {
    pugi::xml_attribute attribute = pick(query).attribute();
    attribute = mutateValue(attribute.name(), attribute.value(), dice).c_str();
  };
  switch (dice.roll(8)) {
  case 0:
    return mutate("//layer[@type='Parameter']/data/@*");
  case 1:
    return mutate("//layer[@type='Const']/data/@shape | //port_map/*/@*");
  case 2:
  case 3:
    return mutate("//layer[@type!='Const']/data/@*");
  case 4:
  case 5:
    return replaceIntegers(pick("//layer[@type='Const']/data[@element_type!='f32']").node(),
                           weights, dice);
  case 6:
    return replaceOp(pick("//layer[input and output]").node(), dice);
  default:
    pugi::xml_node edge = pick("//edge").node();
    pugi::xml_node other = pick("//edge").node();
    for (const char *name : {"from-layer", "from-port"})
      edge.attribute(name) = std::string(other.attribute(name).value()).c_str();
  }
}

std::string tensorc::mutateOpenVino(StringRef contents, Dice &dice) {
  auto [text, bytes] = contents.split('\0');
  pugi::xml_document document;
  if (!document.load_buffer(text.data(), text.size()))
    return "";
  std::string weights = bytes.str();
  mutateDocument(document, weights, dice);
  std::ostringstream os;
  document.save(os, "", pugi::format_raw);
  return os.str() + '\0' + weights;
}
