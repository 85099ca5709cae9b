#include "frontends/OpenVino/GraphImporter.h"

#include "compiler/Support/Blame.h"
#include "frontends/OpenVino/OpTable.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace tensorc::openvino {

void GraphImporter::enter(const LayerRecord &layer) {
  auto kind = NameLoc::get(b.getStringAttr(layer.describeKind()));
  b.setOrigin(NameLoc::get(b.getStringAttr(layer.name), kind),
              ("node '" + layer.name + "' (" + layer.type + ")").str());
}

FailureOr<Tensors> GraphImporter::import(ArrayRef<Source> wanted, const Arguments &arguments) {
  llvm::scope_exit restore(
      [this, loc = b.getLoc(), origin = b.getOrigin()] { b.setOrigin(loc, origin); });
  DenseMap<const LayerRecord *, Tensors> results;
  auto lookUp = [&](ArrayRef<Source> sources) -> FailureOr<Tensors> {
    Tensors tensors;
    for (auto [producer, output] : sources) {
      if (output >= results[producer].size()) {
        enter(*producer);
        return b.error("its output " + Twine(output) + " is used, but is not supported");
      }
      tensors.push_back(b.simplify(results[producer][output]));
    }
    return tensors;
  };

  for (const LayerRecord *record :
       schedule(llvm::map_to_vector(wanted, std::mem_fn(&Source::layer)))) {
    if (auto argument = arguments.find(record); argument != arguments.end()) {
      results[record] = {argument->second};
      continue;
    }
    enter(*record);
    Blame blame(b.getLoc());
    if (failed(b.countImport()))
      return failure();
    const OpTable::Entry *entry = OpTable::get().find(*record);
    if (!entry)
      return b.error(record->is("Parameter") ? "the port map gives it no value"
                                             : "it has no value");
    FailureOr<Tensors> inputs = lookUp(record->inputs);
    if (failed(inputs) || failed(entry->spec.check(b, *inputs)))
      return failure();
    Layer layer(*record, std::move(*inputs), *this, b);
    FailureOr<Tensors> outputs = entry->import(layer, b);
    if (failed(outputs) || b.hasFailed())
      return b.error("it is not valid");
    for (Tensor &output : *outputs)
      if (failed(b.admit(output)))
        return failure();
    results[record] = std::move(*outputs);
  }
  return lookUp(wanted);
}

static std::string getWeightsName(StringRef modelPath) {
  StringRef base = modelPath.rsplit('.').first;
  bool isUpperCase = !llvm::sys::fs::exists(base + ".bin") && llvm::sys::fs::exists(base + ".BIN");
  return (llvm::sys::path::stem(modelPath) + (isUpperCase ? ".BIN" : ".bin")).str();
}

FailureOr<ArrayRef<char>> GraphImporter::readWeights(int64_t offset, int64_t size) {

  if (!weights) {
    weightsName = getWeightsName(folder.getModelPath());
    llvm::Expected<MappedFile> file = folder.map(weightsName);
    if (!file)
      return b.error(weightsName + ": " + toString(file.takeError()));
    weights = std::move(*file);
  }
  StringRef all = weights->getBuffer();
  if (offset < 0 || size > std::ssize(all) - offset)
    return b.error("it needs " + Twine(size) + " bytes at offset " + Twine(offset) + ", but " +
                   weightsName + " has only " + Twine(all.size()));
  return ArrayRef(all.data() + offset, size);
}

} // namespace tensorc::openvino
