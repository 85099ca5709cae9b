// How `tensorc.launch` takes part in One-Shot Bufferize.

#include "compiler/Bufferize/Passes.h"
#include "compiler/Dialect/Ops.h"
#include "mlir/Dialect/Bufferization/IR/DstBufferizableOpInterfaceImpl.h"

using namespace tensorc;
using namespace mlir::bufferization;

namespace {
/// A kernel may read its inputs in any order, so no access counts as elementwise, and the analysis
/// never lets an output share a buffer with an input.
struct LaunchModel : DstBufferizableOpInterfaceExternalModel<LaunchModel, LaunchOp> {
  bool bufferizesToMemoryRead(Operation *op, OpOperand &operand, const AnalysisState &) const {
    auto launch = cast<LaunchOp>(op);
    return !launch.isDpsInit(&operand) || launch.isKept(operand);
  }

  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const BufferizationOptions &options, BufferizationState &state) const {
    SmallVector<Value> operands(op->getOperands());
    for (Value &operand : operands) {
      if (!isa<TensorType>(operand.getType()))
        continue;
      FailureOr<Value> buffer = getBuffer(rewriter, operand, options, state);
      if (failed(buffer))
        return failure();
      operand = *buffer;
    }
    auto launch = cast<LaunchOp>(mlir::clone(rewriter, op, TypeRange(), operands));
    replaceOpWithBufferizedValues(rewriter, op, launch.getOutputs());
    return success();
  }
};
} // namespace

void tensorc::registerLaunchBufferization(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, TensorcDialect *) {
    LaunchOp::attachInterface<LaunchModel>(*context);
  });
}
