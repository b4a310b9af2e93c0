#pragma once

namespace lamina::cli {

/// Whether SIGINT or SIGTERM has come since the first call. Until that call they end the process as usual.
[[nodiscard]] bool stop_was_signalled();

}  // namespace lamina::cli
