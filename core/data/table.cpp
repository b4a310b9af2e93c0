#include "data/table.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <lamina/error.hpp>

namespace lamina {
namespace {

void check_labels(const Table& labels, Index classes) {
  HostTensor target;
  for (Index row = 0; row < labels.rows(); ++row) {
    labels.read(row, target);
    const double label = target.at(0);
    if (label < 0 || label >= static_cast<double>(classes) || label != std::floor(label)) {
      labels.fail(fmt::format("sample {} has label {}, but the model's classes run from 0 to {}", row, label,
                              classes - 1));
    }
  }
}

void check_targets(Table& targets, const SampleForm& form) {
  if (form.target.kind == TargetKind::boxes) targets.fail("it cannot hold boxes; use data of the type yolo");
  if (form.target.kind == TargetKind::picture) {
    targets.require_row_shape(
        {form.input[0], form.target.scale * form.input[1], form.target.scale * form.input[2]});
  }
  if (const Index size = element_count(targets.row_shape()); size != form.target.size) {
    targets.fail(
        fmt::format("it has {} values for each sample, but the model needs {}", size, form.target.size));
  }
  if (form.target.classes > 0) check_labels(targets, form.target.classes);
}

}  // namespace

Table::Table(std::filesystem::path path, HostTensor tensor)
    : path_(std::move(path)), shape_(tensor.shape), tensor_(std::move(tensor)) {
  check();
}

Table::Table(std::filesystem::path path, Shape shape, std::function<HostTensor(Index)> read_row)
    : path_(std::move(path)), shape_(std::move(shape)), read_row_(std::move(read_row)) {
  check();
}

void Table::check() const {
  if (shape_.empty() || element_count(shape_) == 0) fail("it holds no samples");
  HostTensor values;
  for (Index row = 0; row < rows(); ++row) {
    read(row, values);
    if (values.dtype != DType::f32 && values.dtype != DType::f16) return;
    const Index count = values.size();
    for (Index i = 0; i < count; ++i) {
      const double value = values.dtype == DType::f32 ? values.values()[i] : values.at(i);
      if (!std::isfinite(value)) fail(fmt::format("sample {} holds {}", row, value));
    }
  }
}

void Table::require_row_shape(const Shape& shape) {
  Shape own = row_shape();
  if (own.size() < shape.size()) own.insert(own.begin(), 1);
  if (own != shape) {
    fail(fmt::format("its samples have shape {}, but the model takes {}", shape_text(row_shape()),
                     shape_text(shape)));
  }
  shape_.resize(1);
  shape_.insert(shape_.end(), shape.begin(), shape.end());
}

void Table::read(Index row, HostTensor& target) const {
  if (read_row_) {
    target = read_row_(row);
  } else {
    const Index bytes = std::ssize(tensor_.bytes) / rows();
    target.dtype = tensor_.dtype;
    target.bytes.assign(tensor_.bytes.begin() + row * bytes, tensor_.bytes.begin() + (row + 1) * bytes);
  }
  target.shape.assign(shape_.begin() + 1, shape_.end());
}

void Table::fail(const std::string& message) const {
  throw Error(Fault::data, fmt::format("{}: {}", path_.string(), message));
}

TableSource::TableSource(std::vector<std::filesystem::path> inputs, std::filesystem::path targets,
                         Reader reader)
    : files_(std::move(inputs)), reader_(reader) {
  files_.push_back(std::move(targets));
}

void TableSource::open(const SampleForm& form) {
  const std::size_t inputs = form.further_inputs.size() + 1;
  if (files_.size() != inputs + 1) {
    throw Error(Fault::usage,
                fmt::format("the model has {} inputs, but the data gives {}", inputs, files_.size() - 1));
  }
  tables_.clear();
  std::ranges::transform(files_, std::back_inserter(tables_), reader_);
  for (std::size_t i = 0; i <= inputs; ++i) {
    if (i < inputs) tables_[i].require_row_shape(i == 0 ? form.input : form.further_inputs[i - 1]);
    if (tables_[i].rows() == size()) continue;
    tables_[i].fail(fmt::format("it has {} {}, but {} has {} samples", tables_[i].rows(),
                                i < inputs ? "samples" : "labels", files_[0].string(), size()));
  }
  check_targets(tables_.back(), form);
}

void TableSource::read(Index index, Sample& sample) const {
  tables_.front().read(index, sample.input);
  sample.further_inputs.resize(tables_.size() - 2);
  for (std::size_t i = 0; i < sample.further_inputs.size(); ++i)
    tables_[i + 1].read(index, sample.further_inputs[i]);
  tables_.back().read(index, sample.target);
}

}  // namespace lamina
