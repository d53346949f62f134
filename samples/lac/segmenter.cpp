// Maps characters to ids, runs the model, and joins the tagged characters into words.
#include "segmenter.hpp"

#include <charconv>
#include <fstream>
#include <stdexcept>
#include <utility>

namespace {

void check(lac_status status, const lac_error &error) {
    if (status != LAC_OK) {
        throw std::runtime_error(error.message);
    }
}

// Each line of a dictionary is two fields with a tab between them.
std::vector<std::pair<std::string, std::string>> read_pairs(const std::string &path) {
    std::ifstream file(path);
    if (!file) {
        throw std::runtime_error("cannot read '" + path + "'");
    }
    std::vector<std::pair<std::string, std::string>> pairs;
    for (std::string line; std::getline(file, line);) {
        if (!line.empty() && line.back() == '\r') {
            line.pop_back();
        }
        if (const size_t tab = line.find('\t'); tab != std::string::npos) {
            pairs.emplace_back(line.substr(0, tab), line.substr(tab + 1));
        }
    }
    return pairs;
}

int64_t parse_id(const std::string &text) {
    int64_t id = 0;
    const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), id);
    if (problem != std::errc() || end != text.data() + text.size()) {
        throw std::runtime_error("a dictionary has '" + text + "' in place of an id");
    }
    return id;
}

// Splits UTF-8. Invalid bytes become unknown characters, or parts of them.
std::vector<std::string_view> characters_of(std::string_view text) {
    std::vector<std::string_view> characters;
    for (size_t begin = 0, end = 1; begin < text.size(); end++) {
        if (end == text.size() || (static_cast<unsigned char>(text[end]) & 0xC0) != 0x80) {
            characters.push_back(text.substr(begin, end - begin));
            begin = end;
        }
    }
    return characters;
}

} // namespace

Model::Model(const std::string &dictionaries) {
    for (const auto &[id, character] : read_pairs(dictionaries + "/word.dic")) {
        ids_.emplace(character, parse_id(id));
    }
    if (ids_.count("OOV") == 0) {
        throw std::runtime_error("word.dic has no entry OOV, for unknown characters");
    }
    unknown_id_ = ids_.at("OOV");
    // A tag is KIND-B, -I, -E or -S: the beginning, inside or end of a word, or a single character.
    for (const auto &[id, name] : read_pairs(dictionaries + "/tag.dic")) {
        const size_t dash = name.rfind('-');
        const std::string place = dash == std::string::npos ? "S" : name.substr(dash + 1);
        tags_.emplace(parse_id(id), Tag{name.substr(0, dash), place == "B" || place == "S"});
    }
    for (auto &pair : read_pairs(dictionaries + "/q2b.dic")) {
        plain_forms_.insert(std::move(pair));
    }

    const lac_signature *signature = lac_get_signature();
    if (signature->input_count != 1 || signature->output_count != 1 ||
        signature->outputs[0].element != LAC_INT64) {
        throw std::runtime_error("the model does not map one sequence of ids to one of tags");
    }
    lac_model *weights = nullptr;
    lac_error error;
    check(lac_model_open_embedded(&weights, &error), error);
    weights_.reset(weights);
}

const lac_model *Model::weights() const {
    return weights_.get();
}

int64_t Model::id_of(std::string_view character) const {
    const std::string key(character);
    const auto plain = plain_forms_.find(key);
    const auto found = ids_.find(plain == plain_forms_.end() ? key : plain->second);
    return found == ids_.end() ? unknown_id_ : found->second;
}

const Tag &Model::tag(int64_t id) const {
    const auto found = tags_.find(id);
    if (found == tags_.end()) {
        throw std::runtime_error("tag.dic has no tag " + std::to_string(id));
    }
    return found->second;
}

Segmenter::Segmenter(const Model &model) : model_(model) {
    lac_context *context = nullptr;
    lac_error error;
    check(lac_context_create(model.weights(), nullptr, &context, &error), error);
    context_.reset(context);
}

std::vector<Word> Segmenter::segment(std::string_view sentence) {
    const std::vector<std::string_view> characters = characters_of(sentence);
    std::vector<int64_t> ids;
    ids.reserve(characters.size());
    for (const std::string_view character : characters) {
        ids.push_back(model_.id_of(character));
    }

    // The base API goes by position, so it suits any LAC model, whatever its variables are named.
    const auto length = static_cast<int64_t>(ids.size());
    const int64_t offsets[] = {0, length};
    const lac_tensor input = {ids.data(), LAC_INT64, 2, {length, 1}, 1, {{offsets, 2}}};
    lac_tensor output;
    lac_error error;
    check(lac_run_tensors(context_.get(), &input, &output, &error), error);

    std::vector<Word> words;
    for (size_t i = 0; i < characters.size(); i++) {
        const Tag &tag = model_.tag(static_cast<const int64_t *>(output.data)[i]);
        if (tag.starts_word || words.empty()) {
            words.push_back({characters[i], tag.kind});
        } else {
            std::string_view &text = words.back().text;
            text = {text.data(), text.size() + characters[i].size()};
        }
    }
    return words;
}
