#pragma once

#include <functional>
#include <memory>
#include <optional>

#include <lamina/device.hpp>
#include <lamina/error.hpp>
#include <lamina/prediction.hpp>

// For programs that run a trained model. Whatever fails throws an `Error`, whose message is written for
// users.

namespace lamina {

struct Registry;

/// The order of a pixel's bytes in memory. Alpha is ignored.
enum class PixelFormat : std::uint8_t { rgb, bgr, rgba, bgra, argb, abgr, grey, grey_alpha };

/// The caller's 8-bit picture, which is not read after the call that it is given to has returned.
struct Pixels {
  const void* data = nullptr;  ///< The top left pixel.
  Index width = 0;
  Index height = 0;
  PixelFormat format = PixelFormat::rgb;
  /// Bytes from a row to the one below it: 0 if rows have no padding, and negative if the bottom one comes
  /// first.
  Index stride = 0;
};

/// What a model runs on. Pictures go through the model's preprocessing; tensors are fed as they are, with the
/// batch axis first.
struct Input {
  /// A JPEG, PNG, WebP or BMP picture, or a .npy tensor.
  template <std::convertible_to<std::filesystem::path> Name>
  Input(const Name& file) : first(std::filesystem::path(file)) {}
  Input(const Pixels& pixels) : first(pixels) {}
  Input(Image image) : first(std::move(image)) {}
  Input(HostTensor tensor) : first(std::move(tensor)) {}
  /// For a model with several inputs.
  Input(Input leading, std::vector<HostTensor> others)
      : first(std::move(leading.first)), further(std::move(others)) {}

  std::variant<std::filesystem::path, Pixels, Image, HostTensor> first;
  std::vector<HostTensor> further;
};

/// What a model made of one input.
struct Answer {
  std::vector<HostTensor> outputs;  ///< Raw, in the model's order. None for a picture that was restored.
  /// One for a picture, and one for each sample of a tensor. None if the task cannot read the outputs.
  std::vector<Prediction> samples;

  // Each throws a usage error if the model gives something else. Of a temporary, they return values, so that
  // a loop over `model.predict(x).classes()` is safe.

  /// The best first.
  [[nodiscard]] const RankedClasses& classes(Index sample = 0) const&;
  [[nodiscard]] RankedClasses classes(Index sample = 0) const&& { return classes(sample); }
  [[nodiscard]] const Detections& detections(Index sample = 0) const&;
  [[nodiscard]] Detections detections(Index sample = 0) const&& { return detections(sample); }
  [[nodiscard]] const RegressedValues& values(Index sample = 0) const&;
  [[nodiscard]] RegressedValues values(Index sample = 0) const&& { return values(sample); }
  [[nodiscard]] const Image& restored(Index sample = 0) const&;
  [[nodiscard]] Image restored(Index sample = 0) const&& { return restored(sample); }
};

/// Each stands for the option of `lamina predict` that has its name.
struct ModelOptions {
  /// In order of preference, as in {"gles@fp16", "cpu"}. None takes the model's own, which is usually "auto".
  std::vector<std::string> backends;
  Precision precision = Precision::fp32;
  int threads = 0;  ///< 0 takes the cores that the process may use.
  std::filesystem::path weights;
  std::vector<std::string> overrides;  ///< Keys of the config, as in "task.conf=0.5".
  Index top = 5;
  std::optional<Index> tile;
  std::vector<std::filesystem::path> plugins;  ///< Files or folders, beside the installed ones.
  /// Registers the program's own layers, kernels or backends, as a plugin would.
  std::function<void(Registry&)> register_with;
  /// Hears of a plugin or a backend that was skipped. Without it, they go to standard error.
  std::function<void(const std::string&)> on_warning;
};

/// A network with its weights, on its devices. One thread at a time may use it, and any thread will do.
/// Separate models share nothing, and may be made, run and destroyed on separate threads at once.
class Model {
 public:
  /// Opens a .safetensors file that Lamina wrote, an .onnx, .cfg or .chunks file, or a YAML config.
  explicit Model(const std::filesystem::path& file, const ModelOptions& options = {});
  Model(Model&& other) noexcept;
  Model& operator=(Model&& other) noexcept;
  ~Model();

  /// The first input of each shape takes longer, since the model is compiled for it.
  [[nodiscard]] Answer predict(Input input);

  /// "classify", "detect", "restore" or "regress".
  [[nodiscard]] std::string task() const;
  /// None if the classes have only numbers.
  [[nodiscard]] std::vector<std::string> class_names() const;
  /// Of one sample, for each input. An axis of any size has the extent 0.
  [[nodiscard]] std::vector<Shape> input_shapes() const;
  /// A line on each backend in use, as in "cpu: AVX2, 2 threads".
  [[nodiscard]] std::vector<std::string> devices() const;

 private:
  friend class PredictionQueue;
  class Loaded;

  [[nodiscard]] Loaded& loaded() const;

  std::unique_ptr<Loaded> loaded_;
};

}  // namespace lamina
