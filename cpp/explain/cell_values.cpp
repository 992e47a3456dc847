#include "explain/cell_values.hpp"

namespace robustelm {

CellValues::CellValues(const Runtime& runtime, CellLayer layer, const Matrix& rows,
                       const Vector& weights, std::vector<Index> player_of)
    : layer_(std::move(layer)),
      player_of_(std::move(player_of)),
      tables_(layer_.blocks()),
      level_means_(Matrix::Zero(layer_.levels.size(), layer_.outputs)) {
  const double flops = 4.0 * layer_.values.size() * layer_.cells();
  runtime.run(runtime.threads_for(layer_.blocks(), flops), layer_.blocks(),
              [&](Index block, int) { tables_[block] = table_of(block, rows, weights); });
  for (Index t = 0; t < level_means_.rows(); ++t) {
    for (Index i = 0; i < rows.rows(); ++i) {
      add_level(layer_.levels[t], &rows(i, 0), weights[i], &level_means_(t, 0));
    }
  }
}

Index CellValues::cell_of(Index block, const double* row) const {
  Index cell = 0;
  for (Index q = block * layer_.depth; q < (block + 1) * layer_.depth; ++q) {
    cell += cell + (row[layer_.inputs[q]] > layer_.thresholds[q]);
  }
  return cell;
}

CellValues::Table CellValues::table_of(Index block, const Matrix& rows,
                                       const Vector& weights) const {
  const Index cells = layer_.cells(), outputs = layer_.outputs;
  Table table;
  std::vector<Index> bits;  // of a cell's number, that each player decides
  for (Index q = 0; q < layer_.depth; ++q) {
    const Index player = player_of_[layer_.inputs[block * layer_.depth + q]];
    const std::size_t at =
        std::find(table.players.begin(), table.players.end(), player) - table.players.begin();
    if (at == bits.size()) table.players.push_back(player), bits.push_back(0);
    bits[at] |= cells >> (q + 1);
  }
  const Index players = bits.size(), coalitions = Index{1} << players;
  std::vector<double> occupied(cells), rest(cells), worth(cells), shares(players);
  for (Index i = 0; i < rows.rows(); ++i) occupied[cell_of(block, &rows(i, 0))] += weights[i];
  for (Index size = 0; size < players; ++size) shares[size] = share_of_orders(players, size);

  std::vector<double> sums(outputs * cells * players), credits(players);
  for (Index members = 0; members < coalitions; ++members) {
    const Index size = __builtin_popcountll(members);
    Index own = 0;  // the bits that come from the explained row
    for (Index j = 0; j < players; ++j) {
      const bool member = members >> j & 1;
      own |= member ? bits[j] : 0;
      credits[j] = member ? shares[size - 1] : -shares[size];
    }
    std::fill(rest.begin(), rest.end(), 0.0);
    for (Index cell = 0; cell < cells; ++cell) rest[cell & ~own] += occupied[cell];
    for (Index k = 0; k < outputs; ++k) {
      const float* values = &layer_.values[(block * outputs + k) * cells];
      std::fill(worth.begin(), worth.end(), 0.0);
      for (Index cell = 0; cell < cells; ++cell) {
        worth[cell & own] += rest[cell & ~own] * values[cell];
      }
      for (Index cell = 0; cell < cells; ++cell) {
        double* sum = &sums[(k * cells + cell) * players];
        for (Index j = 0; j < players; ++j) sum[j] += credits[j] * worth[cell & own];
      }
    }
  }
  table.values.resize(sums.size());
  for (Index at = 0; at < cells * players; ++at) {
    for (Index k = 0; k < outputs; ++k) {
      table.values[at * outputs + k] = static_cast<float>(sums[k * cells * players + at]);
    }
  }
  return table;
}

void CellValues::add_level(const LevelTable& table, const double* row, double weight,
                           double* out) const {
  const double code = row[table.column];
  if (!(code >= 0 && code < table.values.rows())) return;
  for (Index k = 0; k < layer_.outputs; ++k) {
    out[k] += weight * table.values(static_cast<Index>(code), k);
  }
}

void CellValues::add(const double* row, Matrix& values) const {
  const Index outputs = layer_.outputs;
  for (Index block = 0; block < layer_.blocks(); ++block) {
    const Table& table = tables_[block];
    const float* value = &table.values[cell_of(block, row) * table.players.size() * outputs];
    for (const Index player : table.players) {
      for (Index k = 0; k < outputs; ++k) values(player, k) += *value++;
    }
  }
  for (Index t = 0; t < level_means_.rows(); ++t) {
    double* value = &values(player_of_[layer_.levels[t].column], 0);
    add_level(layer_.levels[t], row, 1, value);
    for (Index k = 0; k < outputs; ++k) value[k] -= level_means_(t, k);
  }
}

}  // namespace robustelm
