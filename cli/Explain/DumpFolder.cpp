#include "cli/Explain/DumpFolder.h"

#include "cli/Explain/PassDumper.h"
#include "cli/Files.h"
#include "compiler/Emit/SideFiles.h"

using namespace tensorc;

static constexpr char indexName[] = "/index.html";

static std::string getStem(size_t number, StringRef stage) {
  return formatv("{0,0+2}-{1}", number, stage);
}

static Error dump(const Twine &path, ModuleOp module, function_ref<void(const Listing &)> visit) {
  Listing listing(module, Weights::Elided);
  listing.addShapes(module);
  if (visit)
    visit(listing);
  return writeFile(path, [&](raw_ostream &os) { listing.print(os); });
}

Error DumpFolder::addStage(size_t number, StringRef name, ModuleOp module) {
  auto isOurs = [](StringRef page) { return page.contains("<title>tensorc</title>"); };
  if (Error error = checkReplaceable(folder + indexName, isOurs, "pick another --dump-dir"))
    return error;
  std::string file = getStem(number, name) + ".mlir";
  return dump(folder + "/" + file, module,
              [&](const Listing &listing) { explorer.addStage(name, file, module, listing); });
}

void DumpFolder::addPasses(size_t number, StringRef stage, PassManager &passes) const {
  std::string prefix = folder + "/" + getStem(number, stage);
  dumpAfterEachPass(passes, [prefix, count = 0](StringRef pass, ModuleOp module) mutable {
    pass.consume_front("tensorc-");
    // The stage's own file follows, and a failure to write that ends the compilation.
    std::ignore =
        reportError(dump(formatv("{0}.{1,0+2}.{2}.mlir", prefix, ++count, pass), module, {}));
  });
}

Error DumpFolder::writeIndex() const {
  return writeFile(folder + indexName, [&](raw_ostream &os) { explorer.print(os); });
}
