#include "compiler/Emit/Codegen.h"

#include "compiler/Emit/Routines.h"
#include "compiler/Emit/Targets.h"
#include "compiler/Support/Refusal.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Target/TargetMachine.h"

using namespace tensorc;

static constexpr StringLiteral runSymbol = "tensorc_model_run";
static constexpr StringLiteral shapesSymbol = "tensorc_model_shapes";

/// Marks the two functions that the runtime calls, which only compute sizes and launch kernels.
static constexpr StringLiteral hostAttribute = "tensorc-host";

static constexpr StringLiteral inliningPasses = "always-inline,cgscc(inline),globaldce";

/// What is left to do is to clean up index arithmetic and hoist it out of loops. No vectoriser
/// runs. Unrolling lets the stack slots of small matrices become registers.
static constexpr StringLiteral optimizingPasses =
    "function(sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,"
    "loop-mssa(loop-rotate,licm<allowspeculation>),loop(loop-deletion,loop-unroll-full),"
    "sroa,early-cse,simplifycfg,adce),globaldce";

static void runPasses(llvm::Module &module, llvm::TargetMachine &machine, StringRef pipeline) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager callGraph;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(callGraph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, callGraph, modules);
  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(passes, pipeline));
  passes.run(module, modules);
}

void tensorc::configure(llvm::Module &module, const Target &target) {
  module.setTargetTriple(llvm::Triple(target.triple));
  module.setDataLayout(module.getTargetTriple().computeDataLayout());
  module.setPICLevel(llvm::PICLevel::BigPIC);
}

static void setAttributes(llvm::Function &function, const Target &target, StringRef features) {
  function.setDoesNotThrow();
  if (function.isDeclaration())
    return;
  function.setUWTableKind(llvm::UWTableKind::Async); // For profilers and debuggers.
  function.addFnAttr("target-cpu", getCodegenCpu(target));
  function.addFnAttr("target-features", features);
  // Without a frame pointer LLVM does not align spills, and most of 64 bytes would split a line.
  if (target.getVectorBytes() == 64)
    function.addFnAttr("frame-pointer", "all");
  if (!target.isArm())
    function.addFnAttr("prefer-vector-width", std::to_string(target.getVectorBytes() * 8));
}

/// A kernel gains nothing from being inlined into the host code, and would lose its name.
static void markAsHost(llvm::Function &function) {
  function.addFnAttr(hostAttribute);
  for (llvm::Instruction &instruction : llvm::instructions(function)) {
    auto *call = dyn_cast<llvm::CallInst>(&instruction);
    if (call && call->getCalledFunction() && !call->getCalledFunction()->isDeclaration() &&
        !call->hasFnAttr(llvm::Attribute::AlwaysInline))
      call->setIsNoInline();
  }
}

void tensorc::hide(llvm::Function &function) {
  function.setLinkage(llvm::GlobalValue::ExternalLinkage);
  function.setVisibility(llvm::GlobalValue::HiddenVisibility);
}

std::unique_ptr<llvm::Module> tensorc::translate(ModuleOp module, llvm::LLVMContext &context,
                                                 StringRef suffix, Variant &variant) {
  const Target &target = variant.target;
  registerBuiltinDialectTranslation(*module.getContext());
  registerLLVMDialectTranslation(*module.getContext());
  module->setAttr(
      LLVM::LLVMDialect::getDataLayoutAttrName(),
      StringAttr::get(module.getContext(), llvm::Triple(target.triple).computeDataLayout()));
  std::unique_ptr<llvm::Module> result = translateModuleToLLVMIR(module, context, "model");
  if (!result)
    return nullptr;
  configure(*result, target);

  for (llvm::GlobalObject &object : result->global_objects())
    if (!object.isDeclaration() && !object.hasLocalLinkage())
      object.setLinkage(llvm::GlobalValue::InternalLinkage);
  std::string features = getCodegenFeatures(target);
  for (llvm::Function &function : *result)
    if (!function.isIntrinsic())
      setAttributes(function, target, features);
  for (StringRef name : {runSymbol, shapesSymbol}) {
    llvm::Function *function = result->getFunction(name);
    if (!function || function->isDeclaration()) {
      emitError(module.getLoc()) << "the module does not define '" << name << "'";
      return nullptr;
    }
    hide(*function);
    markAsHost(*function);
  }
  runPasses(*result, *createTargetMachine(target), inliningPasses);
  if (llvm::Error error = linkRoutines(*result, target)) {
    refuse(module.getLoc()) << toString(std::move(error));
    return nullptr;
  }

  for (llvm::Function &function : *result)
    if (!function.isDeclaration())
      function.setName((function.getName() + suffix).str());
  variant.run = (runSymbol + suffix).str();
  variant.shapes = (shapesSymbol + suffix).str();
  return result;
}

/// Host code without loops runs once in a run, and is too long to deserve careful code generation.
static bool isLongAndRunsOnce(const llvm::Function &function) {
  if (!function.hasFnAttribute(hostAttribute) || function.getInstructionCount() < 1000)
    return false;
  SmallVector<std::pair<const llvm::BasicBlock *, const llvm::BasicBlock *>> backEdges;
  llvm::FindFunctionBackedges(function, backEdges);
  return backEdges.empty();
}

void tensorc::optimize(llvm::Module &module, llvm::TargetMachine &machine) {
  auto isHurried = [](const llvm::Function &function) {
    return function.isDeclaration() || isLongAndRunsOnce(function);
  };
  // The usual register allocator would take more than linear time, and so would merged blocks.
  if (llvm::all_of(module, isHurried)) {
    machine.setOptLevel(llvm::CodeGenOptLevel::None);
    return runPasses(module, machine, "function(early-cse,dce),globaldce");
  }
  runPasses(module, machine, optimizingPasses);
  for (llvm::Function &function : module) {
    if (isLongAndRunsOnce(function)) {
      function.addFnAttr(llvm::Attribute::NoInline);
      function.addFnAttr(llvm::Attribute::OptimizeNone);
    }
  }
}

std::string tensorc::generateCode(llvm::Module &module, llvm::TargetMachine &machine,
                                  llvm::CodeGenFileType type) {
  SmallString<0> code;
  llvm::raw_svector_ostream os(code);
  llvm::legacy::PassManager passes;
  passes.add(new llvm::TargetLibraryInfoWrapperPass(module.getTargetTriple()));
  [[maybe_unused]] bool unsupported = machine.addPassesToEmitFile(passes, os, nullptr, type);
  assert(!unsupported && "every back end writes objects and assembly");
  passes.run(module);
  return std::string(code);
}
