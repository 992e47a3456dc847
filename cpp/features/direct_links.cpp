#include "features/block.hpp"

namespace robustelm {
namespace {

template <class T>
class DirectLinks final : public FeatureBlock<T> {
 public:
  explicit DirectLinks(Index inputs) : inputs_(inputs) {}

  Index width() const override { return inputs_; }
  double flops_per_row() const override { return inputs_; }

  void write(ScaledRows<T>& rows, T* out, Index stride, T*, Index) const override {
    rows.write(out, stride);
  }

 private:
  Index inputs_;
};

}  // namespace

template <class T>
std::unique_ptr<FeatureBlock<T>> direct_links(const Network& network) {
  return std::make_unique<DirectLinks<T>>(network.inputs());
}

template std::unique_ptr<FeatureBlock<float>> direct_links(const Network&);
template std::unique_ptr<FeatureBlock<double>> direct_links(const Network&);

}  // namespace robustelm
