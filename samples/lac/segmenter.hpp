// Chinese word segmentation with a LAC model that pdcc compiled.
#ifndef SEGMENTER_HPP
#define SEGMENTER_HPP

#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "lac.h"

struct Tag {
    std::string kind; // such as "n" or "PER"; empty in a model that only segments
    bool starts_word;
};

// The weights and the dictionaries. They never change, so all threads share one Model.
class Model {
  public:
    // Reads word.dic, tag.dic and q2b.dic. This and all below throw std::runtime_error.
    explicit Model(const std::string &dictionaries);

    const lac_model *weights() const;
    int64_t id_of(std::string_view character) const;
    const Tag &tag(int64_t id) const;

  private:
    std::unique_ptr<lac_model, decltype(&lac_model_close)> weights_{nullptr, lac_model_close};
    std::unordered_map<std::string, std::string> plain_forms_; // of traditional and wide characters
    std::unordered_map<std::string, int64_t> ids_;
    std::unordered_map<int64_t, Tag> tags_;
    int64_t unknown_id_;
};

struct Word {
    std::string_view text; // part of the sentence
    std::string_view kind;
};

// The working memory of one thread. It grows to the longest sentence so far, and no further.
class Segmenter {
  public:
    explicit Segmenter(const Model &model);

    std::vector<Word> segment(std::string_view sentence);

  private:
    const Model &model_;
    std::unique_ptr<lac_context, decltype(&lac_context_destroy)> context_{nullptr,
                                                                          lac_context_destroy};
};

#endif
