// Stands in for the ONNX front end in a build that lacks it.
#ifdef TENSORC_NO_ONNX
#include "frontends/Onnx/Importer.h"
#include "frontends/Onnx/TensorFile.h"

using namespace tensorc;

OwningOpRef<ModuleOp> tensorc::importOnnx(StringRef, MLIRContext &context, const ImportOptions &) {
  emitError(UnknownLoc::get(&context)) << "this build has no ONNX front end";
  return nullptr;
}
std::vector<SupportedOp> tensorc::listOnnxOps() { return {}; }
FailureOr<TensorFile> tensorc::readTensorFile(StringRef, MLIRContext &context) {
  return emitError(UnknownLoc::get(&context)) << "this build has no ONNX front end";
}
#endif
