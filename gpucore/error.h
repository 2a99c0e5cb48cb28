// Everything that the library throws. Each message is fit to show to a user.
#pragma once

#include <stdexcept>

#include "gpucore/text.h"

namespace cudadsp {

class Error : public std::runtime_error {
 public:
  template <class... Parts>
  explicit Error(const Parts&... parts) : std::runtime_error(concat(parts...)) {}
};

// Names the setting as its property is named, its value and the rule: "hop=-1: must be ...".
class SettingError : public Error {
 public:
  using Error::Error;
};

// A file that cannot be read or understood. Names the file, the place and the cause.
class FileError : public Error {
 public:
  using Error::Error;
};

// Data or a format that the receiver cannot take.
class FormatError : public Error {
 public:
  using Error::Error;
};

// A device that is missing, out of memory or failing.
class DeviceError : public Error {
 public:
  using Error::Error;
};

// A library that only some jobs need on a card is not installed.
class MissingLibraryError : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

// Another thread has called exit(), so neither a card nor Cairo may be used any longer.
class ExitingError : public DeviceError {
 public:
  ExitingError() : DeviceError("the process is exiting") {}
};

template <class T>
struct Range {
  T lowest;
  T highest;

  // Throws a SettingError unless `value` lies within, ends included. NaN never does.
  template <class Value>
  void require(std::string_view setting, Value value) const {
    if (value >= lowest && value <= highest) return;
    throw SettingError(setting, "=", value, ": must be from ", lowest, " to ", highest);
  }
};

template <class T>
Range(T, T) -> Range<T>;

}  // namespace cudadsp
