#include "cli/Driver/DumpFolder.h"

#include "cli/Driver/Listing.h"
#include "cli/Driver/PassDumper.h"
#include "cli/Files.h"

using namespace tensorc;

DumpFolder::DumpFolder(StringRef folder, StringRef modelPath) : folder(folder) {}

static Error writeListing(const Twine &path, const Listing &listing) {
  return writeFile(path, [&](raw_ostream &os) { listing.print(os); });
}

Error DumpFolder::addStage(size_t number, StringRef name, ModuleOp module) {
  Listing listing(module, Weights::Elided);
  return writeListing(formatv("{0}/{1,0+2}-{2}.mlir", folder, number, name), listing);
}

void DumpFolder::addPasses(size_t number, StringRef stage, PassManager &passes) {
  std::string prefix = formatv("{0}/{1,0+2}-{2}", folder, number, stage);
  dumpAfterEachPass(passes, [prefix, count = 0](StringRef pass, ModuleOp module) mutable {
    pass.consume_front("tensorc-");
    std::string path = formatv("{0}.{1,0+2}.{2}.mlir", prefix, ++count, pass);
    // The stage's own file follows, and its failure ends the compilation.
    std::ignore = reportError(writeListing(path, Listing(module, Weights::Elided)));
  });
}
