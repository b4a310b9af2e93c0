#pragma once

#include <deque>

#include <lamina/renderer.hpp>

#include "fragment/canvas.hpp"

namespace lamina::gles {

/// A constant, or an element that a pass reads from one of its node's inputs as it runs.
struct Number {
  float constant = 0;
  int input = -1;
  Index element = 0;
};

/// One shader, drawn over one plane.
struct Pass {
  std::string text;
  std::vector<Sheet*> sheets;       ///< By sampler.
  std::vector<Number> numbers;      ///< Its uniforms.
  std::vector<Index> sheet_places;  ///< For each sampler, where the numbers that describe its sheet start.
  Index fetches = 0;                ///< For one texel.
  Plane target;
};

/// Records what a plan's steps upload, draw and download, and then gives their sheets textures.
class Script {
 public:
  Script(std::shared_ptr<Canvas> canvas, const DrawLimits& limits);

  [[nodiscard]] const DrawLimits& limits() const { return limits_; }

  /// Throws a backend error if a plane is too large.
  [[nodiscard]] Tensor new_tensor(const Geometry& geometry, const Codec& codec);
  /// A table of zeros.
  [[nodiscard]] Sheet* new_table(Point size);

  /// What follows is this node's work.
  void begin(const Node& node);
  /// An input of bytes stays as it is, whatever the format.
  [[nodiscard]] Tensor upload(const Value& input, const Geometry& geometry, Format format);
  void draw(Pass pass);
  /// The tensor must be wide.
  void download(const Tensor& tensor, const Value& output);
  [[nodiscard]] DrawnStep end();

  /// Lets sheets that are never in use together share a texture, and returns the textures' bytes.
  Index assign_textures();

 private:
  using Action = std::function<void(const Arguments&)>;
  class Player;

  /// What the steps' kernels share.
  struct Stock {
    std::shared_ptr<Canvas> canvas;
    std::deque<Sheet> sheets;
    std::deque<Texture> textures;
  };

  void note_use(Sheet& sheet) const;
  void add(Action action);

  DrawLimits limits_;
  std::shared_ptr<Stock> stock_;
  Index clock_ = 0;
  const Node* node_ = nullptr;
  std::vector<Action> actions_;
  DrawCost cost_;
  std::optional<Format> last_drawn_;
};

/// Why a tensor's planes fit no texture, or nothing.
[[nodiscard]] std::string size_objection(const Geometry& geometry, Format format, Index texture_side);

}  // namespace lamina::gles
