#pragma once

#include <filesystem>
#include <optional>

#include <lamina/tensor.hpp>

namespace lamina {

/// One example, without a batch axis.
struct Sample {
  HostTensor input;                        ///< Channels first. u8 is pixels; any other type is plain numbers.
  HostTensor target;                       ///< A class's index, or the values to predict, in any type.
  std::vector<HostTensor> further_inputs;  ///< For a model that has more than one.
};

enum class TargetKind : std::uint8_t {
  values,   ///< `size` numbers.
  label,    ///< One class.
  picture,  ///< The input, `scale` times as large and without its faults.
  boxes     ///< f32 [objects, 5]: a class, then left, top, right and bottom as shares of the picture.
};

struct TargetForm {
  Index size = 1;     ///< The numbers in a target.
  Index classes = 0;  ///< Above zero, a target is a whole number from 0 up to this, exclusive.
  TargetKind kind = classes > 0 ? TargetKind::label : TargetKind::values;
  Index scale = 1;
  Index enlargement = 1;  ///< How many times a small picture is enlarged, by bicubic, to become the input.
};

/// What a model and its task need of every sample.
struct SampleForm {
  Shape input;
  TargetForm target;
  std::vector<Shape> further_inputs;
  bool validates = false;  ///< Whether the source stands under `data.val`.
};

/// A numbered set of samples. The core does the shuffling, batching, preprocessing and prefetching.
class DataSource {
 public:
  DataSource() = default;
  DataSource(const DataSource&) = delete;
  DataSource& operator=(const DataSource&) = delete;
  virtual ~DataSource() = default;

  /// Called once, before anything else, and only if the samples are needed: a config whose data is
  /// absent can still be inspected. Throws a data error that names the file if it cannot be read, or
  /// if its samples do not have this form.
  virtual void open(const SampleForm& form) = 0;

  [[nodiscard]] virtual Index size() const = 0;

  /// Overwrites `sample`, whose storage it may reuse. Several threads may call it at once.
  virtual void read(Index index, Sample& sample) const = 0;

  /// If the data itself names its classes. This alone may be called before `open`.
  [[nodiscard]] virtual std::vector<std::string> class_names() const { return {}; }

  /// A source of picture files names them here, and `read` gives only the targets. The core checks, decodes
  /// and caches the files. Where targets are pictures, the file is the target and the core makes the input.
  [[nodiscard]] virtual std::filesystem::path picture_file(Index /*index*/) const { return {}; }

  /// If an epoch of training is to draw this many samples, and not each sample once.
  [[nodiscard]] virtual std::optional<Index> samples_per_epoch() const { return {}; }

  /// What the user should know of the data, such as files that were passed over.
  [[nodiscard]] virtual std::vector<std::string> notes() const { return {}; }
};

}  // namespace lamina
