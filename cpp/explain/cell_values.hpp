// The exact Shapley values of a cell layer that asks only about the inputs.
//
// This is interventional TreeSHAP (Lundberg and others, 2020), which is simple for oblivious trees.
// A row that has the explained row's values in some columns, and a background row's in the others,
// takes each bit of its cell's number from one of the two. So the background matters only by its
// weight in each cell, and the explained row only by its cell: a table holds all the values.
#pragma once

#include "explain/plan.hpp"
#include "features/cells.hpp"

namespace robustelm {

class CellValues {
 public:
  // `player_of` has an entry for each of the rows' columns.
  CellValues(const Runtime& runtime, CellLayer layer, const Matrix& rows, const Vector& weights,
             std::vector<Index> player_of);

  // Adds a row's values to `values`, which is players x outputs.
  void add(const double* row, Matrix& values) const;

 private:
  struct Table {
    std::vector<Index> players;
    std::vector<float> values;  // cells x players x outputs
  };

  Index cell_of(Index block, const double* row) const;
  Table table_of(Index block, const Matrix& rows, const Vector& weights) const;
  void add_level(const LevelTable& table, const double* row, double weight, double* out) const;

  CellLayer layer_;
  std::vector<Index> player_of_;
  std::vector<Table> tables_;
  Matrix level_means_;  // level tables x outputs
};

}  // namespace robustelm
