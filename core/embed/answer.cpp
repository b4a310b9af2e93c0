#include <array>

#include <fmt/core.h>

#include <lamina/model.hpp>

namespace lamina {
namespace {

constexpr std::array<const char*, std::variant_size_v<Prediction>> accessors = {"classes", "values",
                                                                                "detections", "restored"};

template <class Wanted>
const Wanted& sample_of(const Answer& answer, Index sample) {
  if (answer.samples.empty()) {
    throw Error(
        Fault::usage,
        "the model's task cannot read its outputs; take the raw `outputs`, or give an override such as "
        "\"task=restore\" or \"task={type: detect, head: yolov8}\"");
  }
  if (sample < 0 || sample >= std::ssize(answer.samples)) {
    throw Error(Fault::usage, fmt::format("there is no sample {}: the answer has {}, numbered from 0", sample,
                                          answer.samples.size()));
  }
  const Prediction& prediction = answer.samples[sample];
  if (const auto* wanted = std::get_if<Wanted>(&prediction)) return *wanted;
  throw Error(Fault::usage,
              fmt::format("this model's answer has {}(), not {}()", accessors[prediction.index()],
                          accessors[Prediction(Wanted{}).index()]));
}

}  // namespace

const RankedClasses& Answer::classes(Index sample) const& { return sample_of<RankedClasses>(*this, sample); }
const Detections& Answer::detections(Index sample) const& { return sample_of<Detections>(*this, sample); }
const RegressedValues& Answer::values(Index sample) const& {
  return sample_of<RegressedValues>(*this, sample);
}
const Image& Answer::restored(Index sample) const& { return sample_of<Image>(*this, sample); }

}  // namespace lamina
