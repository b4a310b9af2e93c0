#pragma once

#include <filesystem>
#include <functional>

#include <lamina/data_source.hpp>

namespace lamina {

/// A file's array, whose first axis counts samples.
class Table {
 public:
  /// One that is in memory. Throws a data error if it is empty, or holds a value that is not finite.
  Table(std::filesystem::path path, HostTensor tensor);
  /// One that stays in its file, and is checked in the same way.
  Table(std::filesystem::path path, Shape shape, std::function<HostTensor(Index)> read_row);

  [[nodiscard]] Index rows() const { return shape_[0]; }
  [[nodiscard]] Shape row_shape() const { return {shape_.begin() + 1, shape_.end()}; }

  /// Makes rows have this shape, if they do but for a single channel's axis. Otherwise throws a data error.
  void require_row_shape(const Shape& shape);
  void read(Index row, HostTensor& target) const;

  [[noreturn]] void fail(const std::string& message) const;

 private:
  void check() const;

  std::filesystem::path path_;
  Shape shape_;
  HostTensor tensor_;
  std::function<HostTensor(Index)> read_row_;
};

/// A source whose samples are the rows of some files: one for each of a model's inputs, and one of targets.
class TableSource : public DataSource {
 public:
  using Reader = Table (*)(const std::filesystem::path&);

  TableSource(std::vector<std::filesystem::path> inputs, std::filesystem::path targets, Reader reader);

  void open(const SampleForm& form) override;
  [[nodiscard]] Index size() const override { return tables_[0].rows(); }
  void read(Index index, Sample& sample) const override;

 private:
  std::vector<std::filesystem::path> files_;  ///< The targets' is last.
  Reader reader_;
  std::vector<Table> tables_;
};

}  // namespace lamina
