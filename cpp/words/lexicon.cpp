#include "words/lexicon.hpp"

namespace robustelm {

Lexicon::Lexicon(Alphabet alphabet, const Vocabulary& vocabulary, std::vector<float> weights,
                 Index outputs)
    : alphabet_(std::move(alphabet)),
      index_(vocabulary),
      weights_(std::move(weights)),
      outputs_(outputs) {}

void Lexicon::score(const Runtime& runtime, const std::vector<Text>& texts, double* out,
                    const std::uint8_t* choices, Index width) const {
  if (!choices) width = outputs_;
  const Blocks blocks{static_cast<Index>(texts.size()), 256};
  const int threads = runtime.threads_for(blocks.count(), reading_flops(texts));
  runtime.run(threads, blocks.count(), [&](Index block, int) {
    FeatureReader reader(alphabet_, index_);
    for (Index i = blocks.begin(block), end = i + blocks.length(block); i < end; ++i) {
      const auto& [present, measures, scale] = reader.read(texts[i]);
      for (Index k = 0; k < width; ++k) {
        const float* weights = weights_.data() + (choices ? choices[i] * width : 0) + k;
        double words = 0, amounts = 0;
        for (const std::int32_t feature : present) words += weights[feature * outputs_];
        for (const auto [feature, value] : measures) {
          amounts += static_cast<double>(value) * weights[feature * outputs_];
        }
        out[i * width + k] = scale * words + amounts;
      }
    }
  });
}

double reading_flops(const std::vector<Text>& texts) {
  double characters = 0;
  for (const Text& text : texts) characters += text.length + 1;
  return 100 * characters;
}

}  // namespace robustelm
