#include "compiler/Emit/Emit.h"
#include "compiler/Dialect/Attributes.h"
#include "compiler/Emit/Platform.h"
#include "compiler/Emit/Targets.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Parser/Parser.h"
#include "tensorc/tensorc.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Target/TargetMachine.h"

#include <dlfcn.h>
#include <gmock/gmock.h>

using namespace tensorc;
using testing::HasSubstr;

namespace {
class EmitTest : public testing::Test {
protected:
  EmitTest() {
    context.loadDialect<LLVM::LLVMDialect>();
    EXPECT_FALSE(llvm::sys::fs::createUniqueDirectory("emit-test", directory));
  }
  ~EmitTest() override { EXPECT_FALSE(llvm::sys::fs::remove_directories(directory)); }

  /// A model that looks its input up in a table of squares, which is large enough to be a weight.
  OwningOpRef<ModuleOp> parseLookup(const Target &target) {
    auto squares = llvm::map_to_vector(llvm::seq(100), [](int i) { return std::to_string(i * i); });
    std::string text = R"(
      module attributes {tensorc.signature = {inputs = [{name = "i", type = i64, axes = []}],
                                              outputs = [{name = "*/", type = i32, axes = []}]}} {
        llvm.mlir.global private constant @table(dense<[)" +
                       llvm::join(squares, ",") + R"(]> : tensor<100xi32>) : !llvm.array<100 x i32>
        llvm.func @tensorc_rt_output(!llvm.ptr, i64, !llvm.ptr) -> !llvm.ptr
        llvm.func @tensorc_model_run(%call: !llvm.ptr, %data: !llvm.ptr, %shapes: !llvm.ptr) -> i32 {
          %first = llvm.mlir.constant(0 : i64) : i64
          %output = llvm.call @tensorc_rt_output(%call, %first, %shapes) : (!llvm.ptr, i64, !llvm.ptr) -> !llvm.ptr
          %input = llvm.load %data : !llvm.ptr -> !llvm.ptr
          %i = llvm.load %input : !llvm.ptr -> i64
          %table = llvm.mlir.addressof @table : !llvm.ptr
          %entry = llvm.getelementptr %table[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i32
          %square = llvm.load %entry : !llvm.ptr -> i32
          llvm.store %square, %output : i32, !llvm.ptr
          %ok = llvm.mlir.constant(0 : i32) : i32
          llvm.return %ok : i32
        }
        llvm.func @tensorc_model_shapes(%call: !llvm.ptr, %in: !llvm.ptr, %out: !llvm.ptr) -> i32 {
          %ok = llvm.mlir.constant(0 : i32) : i32
          llvm.return %ok : i32
        }
      })";
    OwningOpRef<ModuleOp> module = parseSourceString<ModuleOp>(text, &context);
    writeTarget(*module, target);
    return module;
  }

  std::vector<Target> resolve(StringRef triple, ArrayRef<std::string> cpus = {}) {
    return resolveTargets(UnknownLoc::get(&context), triple, cpus).value_or(std::vector<Target>());
  }

  std::string getPath(StringRef name) const { return (directory + "/" + name).str(); }

  MLIRContext context{MLIRContext::Threading::DISABLED};
  std::string messages;
  ScopedDiagnosticHandler handler{&context, [&](Diagnostic &found) { messages += found.str(); }};
  SmallString<128> directory;
};
} // namespace

TEST_F(EmitTest, LibraryLoadsAndReadsItsWeights) {
  std::string path = getPath("liblookup.so");
  ASSERT_TRUE(succeeded(emit(*parseLookup(resolve("").front()), {.path = path, .name = "look-up"})))
      << messages;
  EXPECT_TRUE(llvm::sys::fs::exists(getPath("look-up.h")));

  void *library = dlopen(path.c_str(), RTLD_NOW);
  ASSERT_TRUE(library) << dlerror();
  const tensorc_model *model = reinterpret_cast<tensorc_entry>(dlsym(library, "look_up_model"))();
  EXPECT_EQ(model->weight_bytes, 448U);
  tensorc_context *runner = nullptr;
  ASSERT_EQ(tensorc_context_create(model, nullptr, &runner), TENSORC_OK);
  int64_t index = 99;
  tensorc_tensor input = {.data = &index, .type = TENSORC_I64};
  tensorc_tensor output = {};
  ASSERT_EQ(tensorc_run(runner, &input, 1, &output, 1), TENSORC_OK);
  EXPECT_EQ(*static_cast<int32_t *>(output.data), 99 * 99);
  tensorc_context_destroy(runner);
  dlclose(library);
}

TEST_F(EmitTest, WritesEveryKindForEveryPlatform) {
  ASSERT_EQ(Platform::getAll().size(), 10U);
  for (const Platform *platform : Platform::getAll()) {
    StringRef triple = platform->name;
    for (EmitKind kind :
         {EmitKind::Shared, EmitKind::Static, EmitKind::Object, EmitKind::Asm, EmitKind::Llvm}) {
      std::string path = getPath((triple + Twine(static_cast<int>(kind))).str());
      EXPECT_TRUE(succeeded(emit(*parseLookup(resolve(triple).front()), {path, kind}))) << messages;
      EXPECT_TRUE(llvm::sys::fs::exists(path));
    }
  }
}

TEST_F(EmitTest, SpellsOutTheFeaturesOfACpu) {
  std::vector<Target> targets = resolve("x86_64", {"x86-64-v2", "x86-64-v3", "x86-64-v4"});
  ASSERT_EQ(targets.size(), 3U);
  EXPECT_EQ(targets[0].getVectorBytes(), 16);
  EXPECT_FALSE(targets[0].hasFma());
  EXPECT_EQ(targets[1].getVectorBytes(), 32);
  EXPECT_TRUE(targets[1].hasFma());
  EXPECT_EQ(targets[2].getVectorBytes(), 64);
}

/// What LLVM may use of the features that some CPU has as instructions.
static llvm::FeatureBitset getInstructions(const Target &target) {
  std::unique_ptr<llvm::TargetMachine> machine = createTargetMachine(target);
  const llvm::MCSubtargetInfo &cpu = *machine->getMCSubtargetInfo();
  llvm::FeatureBitset instructions;
  for (const llvm::SubtargetSubTypeKV &other : cpu.getAllProcessorDescriptions())
    instructions |= other.Implies.getAsBitset();
  return cpu.getFeatureBits() & instructions;
}

TEST_F(EmitTest, AMachineThatPassesTheCheckHasEveryInstructionOfTheCode) {
  for (StringRef triple : {"x86_64-linux-gnu", "aarch64-linux-gnu"}) {
    resolve(triple, {"?"});
    std::string valid = StringRef(messages).rsplit(" are ").second.str();
    std::vector<Target> targets =
        resolve(triple, llvm::to_vector_of<std::string>(llvm::split(valid, ", ")));
    ASSERT_GT(targets.size(), 50U);
    auto required = llvm::map_to_vector(targets, getRequiredFeatures);
    auto used = llvm::map_to_vector(targets, getInstructions);
    llvm::FeatureBitset everywhere = getInstructions(getBaseline(targets.front()));
    for (size_t code : llvm::seq(targets.size())) {
      for (size_t machine : llvm::seq(targets.size())) {
        bool passes =
            std::ranges::equal(required[code], required[machine],
                               [](uint32_t needs, uint32_t has) { return !(needs & ~has); });
        EXPECT_FALSE(passes && (used[code] & ~(used[machine] | everywhere)).any())
            << targets[code].cpu << " on " << targets[machine].cpu;
      }
    }
  }
}

TEST_F(EmitTest, LlvmKeepsEveryFeatureThatThePassesCountOn) {
  for (auto [triple, name] : {std::pair("x86_64", "diamondrapids"), std::pair("x86_64", "bdver4"),
                              std::pair("aarch64", "neoverse-v2")}) {
    Target target = resolve(triple, {name}).front();
    EXPECT_TRUE(createTargetMachine(target)->getMCSubtargetInfo()->checkFeatures(target.features))
        << name;
  }
}

TEST_F(EmitTest, ListsTheValidTargetsAndCpus) {
  EXPECT_TRUE(resolve("aarch64-apple-ios").empty());
  EXPECT_THAT(messages, HasSubstr("x86_64-linux-gnu, aarch64-linux-gnu"));
  EXPECT_TRUE(resolve("aarch64-linux-gnu", {"znver3"}).empty());
  EXPECT_THAT(messages, HasSubstr("neoverse-n1"));
}
