// Applies a header from `partonic export` in RDataFrame, to a tree with one pair per entry.
//
//   root -l -b -q 'macros/apply_model.C("model.h", "pairs.root", "pairs", "friend.root")'
//
// The model's inputs are the objects' pt, eta and phi if it can start from those, and otherwise its
// observables, in GeV. Each is the column of its name, unless `inputs` gives an expression for it:
//
//   "photon_pt = ph_pt / 1000; hadron_pt = pion.Pt()"
//
// The output is a friend tree `partonic` with one number per entry and branch. No cut is applied.
#include <ROOT/RDataFrame.hxx>
#include <TInterpreter.h>
#include <TROOT.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <sstream>
#include <type_traits>
#include <vector>

#include "common.h"

namespace partonic_macros {

struct Job {
  const char *input, *tree_name, *output, *inputs;
};

// The arguments for the model, as code.
template <class Names>
std::string arguments(const Names &names, const Job &job) {
  std::map<std::string, std::string> expressions;
  for (const char *name : names) expressions[name] = name;
  std::istringstream definitions(job.inputs);
  for (std::string definition; std::getline(definitions >> std::ws, definition, ';');) {
    const std::size_t equals = definition.find('=');
    const auto named = expressions.find(definition.substr(0, definition.find_first_of(" =")));
    if (equals == std::string::npos || named == expressions.end()) {
      std::string valid;
      for (const char *name : names) valid += std::string(" ") + name;
      refuse(definition, "write NAME = EXPRESSION, with one of the names" + valid);
    }
    named->second = definition.substr(equals + 1);
  }
  std::string code;
  for (const char *name : names) code += (code.empty() ? "(" : ", (") + expressions[name] + ")";
  return code;
}

// Whether threads wrote the input. AddFriend then takes only a friend with an index.
inline bool is_reshuffled(const Job &job) {
  const std::unique_ptr<TFile> file(TFile::Open(job.input));
  const TTree *tree = file ? file->Get<TTree>(job.tree_name) : nullptr;
  return tree && tree->TestBit(TTree::kEntriesReshuffled);
}

// With Entries$, friends that are joined with hadd match no entry instead of wrong ones.
inline void add_index(const Draft &draft) {
  const OpenTree predictions(draft.path(), "partonic", "UPDATE");
  predictions.tree->BuildIndex("Entry$", "Entries$");
  draft.require(predictions.tree->Write("", TObject::kWriteDelete) > 0);
}

template <class Model, class = void>
constexpr bool has_variations = false;
template <class Model>
constexpr bool has_variations<Model, std::void_t<decltype(Model::variation_names)>> = true;

template <class Model>
void apply(const Job &job) {
  using Prediction = typename Model::Prediction;
  const std::string call =
      Model::object_variable_names.empty()
          ? "predict(" + arguments(Model::observable_names, job) + ")"
          : "predict_from_objects(" + arguments(Model::object_variable_names, job) + ")";
  const Draft draft(job.output);
  const std::string pair = "partonic_prediction";
  ROOT::RDF::RNode frame =
      ROOT::RDataFrame(job.tree_name, job.input).Define(pair, "PARTONIC_LAST_MODEL::" + call);

  std::vector<std::string> columns;
  const auto add = [&](const std::string &name, auto member) {
    frame = frame.Define(columns.emplace_back("Pair_" + name), member, {pair});
  };
  for (std::size_t i = 0; i < Model::target_names.size(); ++i) {
    const std::string target = Model::target_names[i];
    add(target, [i](const Prediction &pair) { return pair.value[i]; });
    add(target + "_err", [i](const Prediction &pair) { return pair.err[i]; });
    // A header from an earlier version has only scaleErr.
    if constexpr (has_variations<Model>) {
      for (std::size_t k = 0; k != Model::variation_names.size(); ++k)
        add(target + "_" + Model::variation_names[k] + "Err",
            [i, k](const Prediction &pair) { return pair.variationErr[k][i]; });
    } else if constexpr (Model::has_scaleErr) {
      add(target + "_scaleErr", [i](const Prediction &pair) { return pair.scaleErr[i]; });
    }
  }
  add("inRange", [](const Prediction &pair) { return pair.inRange; });

  auto entries = frame.Count();
  auto inside = frame.Filter([](bool inside) { return inside; }, {"Pair_inRange"}).Count();
  ROOT::RDF::RSnapshotOptions options;
  options.fCompressionAlgorithm = ROOT::RCompressionSetting::EAlgorithm::kZSTD;
  options.fCompressionLevel = 1;
  frame.Snapshot("partonic", draft.path(), columns, options);
  draft.require(ULong64_t(OpenTree(draft.path(), "partonic").tree->GetEntries()) == *entries);
  if (is_reshuffled(job)) add_index(draft);
  draft.finish();
  std::printf("Wrote %s, with %llu entries; %llu outside the training range\n", job.output,
              *entries, *entries - *inside);
}

void (*apply_loaded_model)(const Job &);

}  // namespace partonic_macros

void apply_model(const char *header, const char *input, const char *tree_name, const char *output,
                 const char *inputs = "") {
  using namespace partonic_macros;
  if (ROOT::IsImplicitMTEnabled())
    refuse(output, "threads would shuffle its entries. Call ROOT::DisableImplicitMT() first");
  const std::string include = "#undef PARTONIC_LAST_MODEL\n#include \"" +
                              std::filesystem::absolute(header).string() + "\"";
  apply_loaded_model = nullptr;
  if (gInterpreter->Declare(include.c_str()))
    gInterpreter->ProcessLine(
        "partonic_macros::apply_loaded_model = partonic_macros::apply<PARTONIC_LAST_MODEL>;");
  if (!apply_loaded_model) refuse(header, "is not a model. Give a header from partonic export");
  apply_loaded_model({input, tree_name, output, inputs});
}
