// All that depends on the format of a platform's files: how a library is linked, where its weights
// go, and how it is read back. Each format has a file in this folder.
#pragma once

#include "compiler/Support/Llvm.h"
#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Object/Archive.h"

#include <map>

namespace llvm::object {
class ObjectFile;
} // namespace llvm::object

namespace tensorc {

class PendingCode;
struct Output;

/// A library's memory, as a loader would lay it out.
struct LibraryImage {
  /// Makes a segment of each section that has bytes in the file.
  llvm::Error addSections(const llvm::object::ObjectFile &library);

  /// The bytes of the file at each address.
  std::map<uint64_t, StringRef> segments;
  /// The value of each pointer that the file does not hold in place, by its address.
  std::map<uint64_t, uint64_t> pointers;
  unsigned pointerBytes = 8;
  bool isMadeByTensorc = false;
};

class ObjectFormat {
public:
  struct Traits {
    /// Of a shared library's file name.
    StringLiteral prefix, ending;
    llvm::file_magic libraryMagic;
    llvm::object::Archive::Kind archiveKind;
    StringLiteral weightsSection;
    /// Whether a shared library is called from C, and so has a header.
    bool isCalledFromC = true;
  };

  explicit ObjectFormat(Traits traits) : traits(traits) {}
  virtual ~ObjectFormat() = default;

  /// Adds a shared library, and what goes beside it, to the output's files.
  virtual llvm::Error writeLibrary(Output &output, PendingCode &code) const = 0;

  /// Fails if the file is damaged. The image refers to its bytes.
  virtual llvm::Expected<LibraryImage> readLibrary(llvm::MemoryBufferRef file) const = 0;

  /// A format may keep the weights out of LLVM in objects and text too. It then gives assembly for
  /// a section that holds `file`, if any, and a placeholder, which `writeObject` fills. Empty
  /// otherwise.
  virtual std::string printWeightsSection(const Output &output, StringRef file) const { return ""; }
  virtual llvm::Error writeObject(const Output &output, StringRef object, raw_ostream &os) const {
    os << object;
    return llvm::Error::success();
  }

  const Traits traits;
};

const ObjectFormat &getElf();
const ObjectFormat &getAndroidElf();
const ObjectFormat &getCoff();
const ObjectFormat &getMachO();
const ObjectFormat &getWasm();

} // namespace tensorc
