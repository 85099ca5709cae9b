#include "compiler/Emit/Weights.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/Object/ELF.h"

using namespace tensorc;

static constexpr StringLiteral sectionName = ".lrodata";
static constexpr uint64_t placeholderBytes = WeightSection::alignment;

/// A small constant stays with LLVM, which may fold its elements into the code.
static ElementsAttr getWeight(LLVM::GlobalOp global) {
  auto value = dyn_cast_if_present<ElementsAttr>(global.getValueOrNull());
  if (!value || !global.getConstant())
    return nullptr;
  return value.getNumElements() > 64 || isa<DenseResourceElementsAttr>(value) ? value : nullptr;
}

FailureOr<uint64_t> WeightSection::place(ElementsAttr value) {
  if (auto found = offsets.find(value); found != offsets.end())
    return found->second;
  FailureOr<ConstantData> data = ConstantData::get(value);
  if (failed(data))
    return failure();
  uint64_t offset = offsets[value] = size;
  size += llvm::alignTo(data->getBytes().size(), alignment);
  blobs.push_back(std::move(*data));
  return offset;
}

LogicalResult WeightSection::extractFrom(ModuleOp module) {
  IRRewriter rewriter(module.getContext());
  auto pointer = LLVM::LLVMPointerType::get(module.getContext());
  SymbolTable symbols(module);
  rewriter.setInsertionPointToStart(module.getBody());
  auto base = LLVM::GlobalOp::create(rewriter, module.getLoc(), pointer, /*isConstant=*/true,
                                     LLVM::Linkage::External, weightsBaseSymbol, Attribute());
  base.setVisibility_(LLVM::Visibility::Hidden);

  // Weights lie in the order of their first use, so that a run streams through memory.
  SetVector<Operation *> moved;
  WalkResult walk = module.walk([&](LLVM::AddressOfOp address) {
    auto global = symbols.lookup<LLVM::GlobalOp>(address.getGlobalName());
    ElementsAttr value = global ? getWeight(global) : nullptr;
    if (!value)
      return WalkResult::advance();
    FailureOr<uint64_t> offset = place(value);
    if (failed(offset))
      return WalkResult(emitError(global.getLoc())
                        << "the data of the constant '" << global.getSymName() << "' was elided");
    Location loc = address.getLoc();
    rewriter.setInsertionPoint(address);
    Value start = LLVM::LoadOp::create(rewriter, loc, pointer,
                                       LLVM::AddressOfOp::create(rewriter, loc, base));
    Value distance = LLVM::ConstantOp::create(rewriter, loc, rewriter.getI64Type(),
                                              static_cast<int64_t>(*offset));
    rewriter.replaceOpWithNewOp<LLVM::GEPOp>(address, pointer, rewriter.getI8Type(), start,
                                             distance);
    moved.insert(global);
    return WalkResult::advance();
  });
  for (Operation *global : moved)
    rewriter.eraseOp(global);
  return failure(walk.wasInterrupted());
}

void WeightSection::write(raw_ostream &os) const {
  for (const ConstantData &blob : blobs) {
    ArrayRef<char> bytes = blob.getBytes();
    os.write(bytes.data(), bytes.size());
    os.write_zeros(llvm::alignTo(bytes.size(), alignment) - bytes.size());
  }
}

std::string tensorc::printWeightsSection(const Target &target, StringRef symbol, StringRef file) {
  std::string text;
  llvm::raw_string_ostream os(text);
  // The flag `l` has x86-64 linkers place the section where its size troubles no relocation.
  os << llvm::formatv(".section {0},\"{1}\",%progbits\n.balign {2}\n{3}:\n", sectionName,
                      target.isArm() ? "a" : "al", WeightSection::alignment, symbol);
  if (!file.empty()) {
    os << ".incbin \"";
    os.write_escaped(file) << "\"\n";
  }
  os << ".zero " << placeholderBytes << "\n.text\n";
  return text;
}

llvm::Error tensorc::spliceWeights(StringRef elf, const WeightSection &weights, raw_ostream &os) {
  using Elf = llvm::object::ELF64LE;
  // The copy's headers are edited in place.
  SmallVector<char, 0> image(elf.begin(), elf.end());
  auto file = llvm::cantFail(llvm::object::ELF64LEFile::create({image.data(), image.size()}));
  auto sections = llvm::cantFail(file.sections());
  auto segments = llvm::cantFail(file.program_headers());
  const Elf::Shdr *placeholder = llvm::find_if(sections, [&](const Elf::Shdr &section) {
    return llvm::cantFail(file.getSectionName(section)) == sectionName;
  });
  if (placeholder == sections.end())
    return llvm::createStringError("internal error: the weights' section is missing");
  const uint64_t offset = placeholder->sh_offset;
  const uint64_t address = placeholder->sh_addr;

  // The kernel can map huge pages of a file only where offsets and addresses agree.
  constexpr uint64_t hugePageBytes = 2 << 20;
  uint64_t padding = weights.getSize() >= hugePageBytes && address > offset ? address - offset : 0;
  uint64_t growth = padding + weights.getSize();

  for (const Elf::Phdr &entry : segments) {
    auto &segment = const_cast<Elf::Phdr &>(entry);
    if (segment.p_type != llvm::ELF::PT_LOAD || segment.p_vaddr + segment.p_memsz <= address)
      continue;
    if (segment.p_vaddr != address || segment.p_memsz != placeholderBytes)
      return llvm::createStringError("internal error: the weights are not the last segment");
    segment.p_offset += padding;
    segment.p_filesz += weights.getSize();
    segment.p_memsz += weights.getSize();
  }
  for (const Elf::Shdr &entry : sections) {
    auto &section = const_cast<Elf::Shdr &>(entry);
    if (&entry == placeholder) {
      section.sh_offset += padding;
      section.sh_size += weights.getSize();
    } else if (section.sh_offset > offset) {
      section.sh_offset += growth;
    }
  }
  const_cast<Elf::Ehdr &>(file.getHeader()).e_shoff += growth;

  // The placeholder stays, after the weights, so that what follows keeps its alignment.
  os.write(image.data(), offset).write_zeros(padding);
  weights.write(os);
  os.write(image.data() + offset, image.size() - offset);
  return llvm::Error::success();
}
