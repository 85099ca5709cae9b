#include "cli/Explain/Listing.h"

#include "cli/Console.h"
#include "cli/Explain/Locations.h"
#include "cli/Explain/Shapes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/AsmState.h"
#include "llvm/ADT/StringExtras.h"

using namespace tensorc;

static size_t getIndent(StringRef line) { return line.size() - line.ltrim(' ').size(); }

Listing::Listing(ModuleOp module, Weights weights) {
  OpPrintingFlags flags;
  if (weights == Weights::Elided)
    flags.elideLargeElementsAttrs(64).elideLargeResourceString(0);
  AsmState::LocationMap positions;
  AsmState state(module, flags, &positions);
  llvm::raw_string_ostream os(text);
  module->print(os, state);

  StringRef whole = StringRef(text).rtrim('\n');
  whole.consume_back("\n\n{-#\n\n#-}"); // What elision leaves of the resources.
  for (StringRef line : llvm::split(whole, '\n'))
    lines.push_back({line});
  for (auto [op, position] : positions) {
    Line &line = lines[position.first - 1];
    if (!line.op || op->isAncestor(line.op))
      line = {line.text, op, /*isFirst=*/true};
  }

  // Any other line continues or closes the last op that started no further to the right.
  SmallVector<const Line *> open;
  for (Line &line : lines) {
    while (!open.empty() && getIndent(open.back()->text) + line.isFirst > getIndent(line.text))
      open.pop_back();
    if (line.isFirst)
      open.push_back(&line);
    else if (!open.empty())
      line.op = open.back()->op;
  }
}

void Listing::addShapes(ModuleOp module) {
  Shapes shapes(module);
  for (Line &line : lines) {
    if (!line.isFirst)
      continue;
    bool isModel = line.op->getParentOp() == module && line.op == getModelFunction(module);
    ValueRange values = isModel ? ValueRange(line.op->getRegion(0).getArguments())
                                : ValueRange(line.op->getResults());
    SmallVector<std::string> texts;
    bool addsAnything = false;
    for (Value value : values) {
      if (!shapes.knows(value))
        continue;
      texts.push_back(escapeControls(toString(shapes.getShape(value))));
      addsAnything |= llvm::any_of(shapes.getShape(value), [](const Dim &size) {
        return !size.isConstant() && size.str() != "?";
      });
    }
    if (addsAnything)
      line.note = llvm::join(texts, ", ");
  }
}

/// Names are given for what stands directly in a function or in its loops over whole tensors.
/// Inside a kernel's loops they would outnumber the code.
static bool deservesName(Operation *op) {
  if (!op->getParentOp() || op->hasTrait<OpTrait::ConstantLike>() ||
      op->hasTrait<OpTrait::IsTerminator>())
    return false;
  return isa<SymbolOpInterface>(op) || isa<SymbolOpInterface>(op->getParentOp()) ||
         llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorType>);
}

void Listing::print(raw_ostream &os) const {
  std::string current;
  for (const Line &line : lines) {
    if (line.isFirst && deservesName(line.op)) {
      std::string nodes = describeNodes(line.op->getLoc());
      if (!nodes.empty() && (nodes != current || isa<SymbolOpInterface>(line.op)))
        os.indent(getIndent(line.text)) << "// " << nodes << "\n";
      if (!nodes.empty())
        current = nodes;
    }
    os << line.text << (line.note.empty() ? "" : "  // ") << line.note << "\n";
  }
}
