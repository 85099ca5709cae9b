// tensorc-opt: mlir-opt with the project's dialect, passes and stages.

#include "compiler/Pipeline.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  mlir::registerAllPasses();
  tensorc::registerPasses();
  mlir::DialectRegistry registry;
  tensorc::registerDialects(registry);
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "tensorc pass driver\n", registry));
}
