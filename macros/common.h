// What the macros share: opening trees, matching a friend to its input, and writing safely.
#ifndef PARTONIC_MACROS_COMMON_H
#define PARTONIC_MACROS_COMMON_H

#include <TFile.h>
#include <TObjString.h>
#include <TPRegexp.h>
#include <TSystem.h>
#include <TTree.h>
#include <TUUID.h>

#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>

namespace partonic_macros {

[[noreturn]] inline void refuse(const std::string &file, const std::string &cause) {
  throw std::runtime_error(file + ": " + cause);
}

struct OpenTree {
  std::unique_ptr<TFile> file;
  TTree *tree;

  OpenTree(const std::string &path, const std::string &name, const char *mode = "READ")
      : file(TFile::Open(path.c_str(), mode)),
        tree(file ? file->Get<TTree>(name.c_str()) : nullptr) {
    if (!tree) refuse(path, "has no TTree " + name + ". Check the path and the tree's name");
    // ROOT also recovers a file that was never closed, which has no list of keys until updated.
    if (file->TestBit(TFile::kRecovered) && file->GetSeekKeys() != 0 && !file->IsWritable())
      refuse(path, "is cut short. Copy it or make it again");
  }
};

// The UUID in the file's header. GetUUID gives its top directory's, which uproot makes different.
inline TString header_uuid(TFile &file) {
  const int position = file.GetVersion() < 1000000 ? 45 : 57;  // large files have wider fields
  char bytes[18] = {}, *cursor = bytes;
  file.ReadBuffer(bytes, position, sizeof bytes);
  TUUID uuid;
  uuid.ReadBuffer(cursor);
  return uuid.AsString();
}

// ROOT itself only warns of other numbers of entries, and then pairs up the wrong ones.
inline void check_friend(const OpenTree &events, const OpenTree &predictions) {
  bool matches = events.tree->GetEntries() == predictions.tree->GetEntries();
  const std::unique_ptr<TObjString> record(
      predictions.file->Get<TObjString>("partonic_provenance"));
  TPMERegexp first_input(R"re("uuid": "(.*)",\s*"entries": (\d+))re");
  // Friends joined with hadd have more entries than their record, and only their count can tell.
  if (record && first_input.Match(record->GetString()) && !first_input[1].IsNull() &&
      first_input[2].Atoll() == predictions.tree->GetEntries())
    matches = matches && first_input[1] == header_uuid(*events.file);
  if (!matches)
    refuse(predictions.file->GetName(), std::string("was not made from ") + events.file->GetName() +
                                            ". Run partonic predict on that file");
}

inline void require_new(const std::string &output) {
  if (std::filesystem::exists(output)) refuse(output, "already exists. Choose another output");
}

// A hidden file that gets the output's name once it is whole. It never replaces a file.
class Draft {
 public:
  explicit Draft(const char *output) : output_(output) {
    require_new(output_);
    const std::string name = std::string(".partonic-") + TUUID().AsString() + ".part";
    path_ = std::filesystem::path(output_).replace_filename(name).string();
  }
  Draft(const Draft &) = delete;
  ~Draft() { gSystem->Unlink(path()); }

  const char *path() const { return path_.c_str(); }

  void require(bool written) const {
    if (!written) refuse(output_, "cannot be written. Choose another place");
  }

  void finish() const {
    require_new(output_);
    require(gSystem->Rename(path(), output_.c_str()) == 0);
  }

 private:
  std::string output_, path_;
};

}  // namespace partonic_macros
#endif
