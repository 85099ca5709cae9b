#include "cli/Zoo/Cases.h"

#include "cli/Data/Archive.h"
#include "cli/Data/ArrayFile.h"
#include "cli/Driver/Frontends.h"
#include "cli/Files.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace tensorc;
namespace fs = llvm::sys::fs;
namespace path = llvm::sys::path;

Expected<std::vector<std::string>> tensorc::listFolder(StringRef folder) {
  std::vector<std::string> entries;
  std::error_code code;
  for (fs::directory_iterator entry(folder, code), end; !code && entry != end;
       entry.increment(code))
    if (StringRef name = path::filename(entry->path());
        !name.starts_with(".") && name != "__MACOSX")
      entries.push_back(entry->path());
  if (code)
    return makeError("{0}: cannot list the folder: {1}", folder, code.message());
  llvm::sort(entries, [](StringRef a, StringRef b) { return a.compare_numeric(b) < 0; });
  return entries;
}

static bool isDataSet(StringRef entry) {
  return path::filename(entry).starts_with_insensitive("test_data") &&
         (fs::is_directory(entry) || hasEnding(entry, ".npz"));
}

/// Tensors that lie beside the model count as a data set when they are named as in one.
static bool isLooseData(StringRef entry) {
  StringRef name = path::filename(entry);
  return isArrayFileName(name) &&
         (name.starts_with_insensitive("input") || name.starts_with_insensitive("output"));
}

static bool hasPlainName(StringRef model) { return path::stem(model).equals_insensitive("model"); }

/// Most .xml and .mlir files that a search meets are reports and dumps, not models.
static bool isModel(StringRef entry) {
  std::optional<ModelFormat> format = getModelFormat(entry);
  if (!format || fs::is_directory(entry))
    return false;
  if (*format == ModelFormat::Onnx || hasPlainName(entry))
    return true;
  auto contents = llvm::expectedToOptional(readFile(entry));
  return *format == ModelFormat::OpenVino && contents &&
         (*contents)->getBuffer().take_front(4096).contains("<net");
}

static std::vector<std::string> findDataSets(StringRef folder, ArrayRef<std::string> entries) {
  std::vector<std::string> dataSets;
  llvm::copy_if(entries, std::back_inserter(dataSets), isDataSet);
  if (dataSets.empty() && llvm::any_of(entries, isLooseData))
    dataSets.push_back(folder.str());
  return dataSets;
}

static std::string getOwnName(StringRef folder) {
  SmallString<128> absolute(folder);
  std::ignore = fs::make_absolute(absolute);
  path::remove_dots(absolute, /*remove_dot_dot=*/true);
  return path::filename(absolute).str();
}

/// `name` is the folder's path below where the search began, and `above` are the folders on it.
static Error search(StringRef folder, StringRef name, SmallVector<fs::UniqueID> above,
                    std::vector<Case> &cases) {
  fs::UniqueID id{};
  if (!fs::getUniqueID(folder, id) && llvm::is_contained(above, id))
    return Error::success(); // A symbolic link leads back up.
  above.push_back(id);
  Expected<std::vector<std::string>> entries = listFolder(folder);
  if (!entries)
    return entries.takeError();

  std::vector<std::string> dataSets = findDataSets(folder, *entries);
  auto models = llvm::filter_to_vector(*entries, isModel);
  std::string folderName = name.empty() ? getOwnName(folder) : name.str();
  if (models.empty() && llvm::any_of(*entries, isDataSet))
    cases.push_back({folderName, "", dataSets});

  for (const std::string &entry : *entries) {
    std::string entryName = (name + (name.empty() ? "" : "/") + path::filename(entry)).str();
    if (llvm::is_contained(models, entry)) {
      bool isWholeFolder = models.size() == 1 && (!dataSets.empty() || hasPlainName(entry));
      cases.push_back({isWholeFolder ? folderName : entryName, entry, dataSets});
    } else if (!fs::is_directory(entry)) {
      if (isArchiveName(entry))
        cases.push_back({entryName, entry});
    } else if (!isDataSet(entry)) {
      if (Error error = search(entry, entryName, above, cases))
        return error;
    }
  }
  return Error::success();
}

static Error addPath(StringRef given, std::vector<Case> &cases) {
  if (std::error_code code = fs::access(given, fs::AccessMode::Exist))
    return makeError("{0}: {1}", given, code.message());
  if (fs::is_directory(given))
    return search(given, "", {}, cases);
  if (isArchiveName(given)) {
    cases.push_back({path::filename(given).str(), given.str()});
    return Error::success();
  }
  if (!getModelFormat(given))
    return makeError("{0}: this is not a folder, a model or a .tar.gz archive", given);
  StringRef folder = path::has_parent_path(given) ? path::parent_path(given) : ".";
  Expected<std::vector<std::string>> entries = listFolder(folder);
  if (!entries)
    return entries.takeError();
  cases.push_back({hasPlainName(given) ? getOwnName(folder) : path::filename(given).str(),
                   given.str(), findDataSets(folder, *entries)});
  return Error::success();
}

Expected<std::vector<Case>> tensorc::findCases(ArrayRef<std::string> paths) {
  std::vector<Case> cases;
  for (const std::string &given : paths)
    if (Error error = addPath(given, cases))
      return error;

  // Cases from different paths may have one name. Their whole paths tell them apart.
  llvm::StringMap<int> uses;
  for (const Case &found : cases)
    ++uses[found.name];
  for (Case &found : cases)
    if (uses[found.name] > 1)
      found.name = found.path.empty() ? found.dataSets.front() : found.path;
  return cases;
}
