// Numbers 64-bit keys in the order in which they are added.
#pragma once

#include <cstdint>
#include <vector>

namespace robustelm {

class KeyIndex {
 public:
  // The key's number, or -1.
  std::int32_t find(std::uint64_t key) const { return slots_[slot_of(key)].number; }

  // Starts to fetch what `find` will need.
  void expect(std::uint64_t key) const { __builtin_prefetch(&slots_[first_slot(key)]); }

  // The key's number, which is the next one if the key is new.
  std::int32_t add(std::uint64_t key) {
    if (4 * size_ >= slots_.size()) grow();
    Slot& slot = slots_[slot_of(key)];
    if (slot.number < 0) slot = {key, static_cast<std::int32_t>(size_++)};
    return slot.number;
  }

 private:
  struct Slot {
    std::uint64_t key = 0;
    std::int32_t number = -1;
  };

  std::size_t first_slot(std::uint64_t key) const {
    return ((key ^ key >> 29) * 0xbf58476d1ce4e5b9) >> shift_;
  }

  std::size_t slot_of(std::uint64_t key) const {
    std::size_t slot = first_slot(key);
    while (slots_[slot].number >= 0 && slots_[slot].key != key) {
      slot = (slot + 1) & (slots_.size() - 1);
    }
    return slot;
  }

  void grow() {
    std::vector<Slot> old(2 * slots_.size());
    old.swap(slots_), --shift_;
    for (const Slot& slot : old) {
      if (slot.number >= 0) slots_[slot_of(slot.key)] = slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(16);
  int shift_ = 60;
  std::size_t size_ = 0;
};

}  // namespace robustelm
