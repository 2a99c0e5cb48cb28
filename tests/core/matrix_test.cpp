#include <gmock/gmock.h>

#include <cmath>

#include "gpucore/files/numbers.h"
#include "gpucore/files/sound_file.h"
#include "tests/support/signals.h"

namespace cudadsp::test::matrix_test {
namespace {

using testing::HasSubstr;

Matrix load(const std::string& contents) { return readMatrix(TemporaryFile(contents).path()); }

template <class Number>
std::string bytesOf(const std::vector<Number>& numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(Number)};
}

std::string npy(const std::string& fields, const std::vector<float>& numbers) {
  const std::string header = concat("{", fields, ", }\n");
  return "\x93NUMPY" + std::string{1, 0, static_cast<char>(header.size()), 0} + header +
         bytesOf(numbers);
}

// Stereo floats at 44100 Hz.
std::string wav(const std::vector<float>& samples) {
  using Words = std::vector<std::uint32_t>;
  const auto size = static_cast<std::uint32_t>(4 * samples.size());
  return "RIFF" + bytesOf(Words{36 + size}) + "WAVEfmt " +
         bytesOf(Words{16, 0x20003, 44100, 8 * 44100, 0x200008}) + "data" + bytesOf(Words{size}) +
         bytesOf(samples);
}

TEST(Matrix, EveryUsualFormGivesTheSameRows) {
  for (const std::string& form : std::vector<std::string>{
           "0 1\n0.5 -2\n", "0,1\n0.5,-2\n", "0.0,1;0.5,-2", "left;right\r\n0;1\r\n0,5;-2\r\n",
           "0,1\n0.0,1.0\n0.5,-2.0\n", ",0,1\n0,0.0,1.0\n1,0.5,-2.0\n", "[[0, 1], [0.5, -2]]",
           "h = [0 1; 0.5 -2];", "float h[2][2] = {{0, 1}, {0.5f, -2}};",
           npy("'descr': '<f4', 'fortran_order': True, 'shape': (2, 2)", {0, 0.5, 1, -2})}) {
    SCOPED_TRACE(form);
    const Matrix matrix = load(form);
    EXPECT_EQ(matrix.values, Signal({0, 1, 0.5, -2}));
    EXPECT_EQ(matrix.columns, 2);
    EXPECT_EQ(matrix.planes, 1);
    EXPECT_EQ(matrix.imaginary, Signal());
  }
  EXPECT_EQ(parseMatrix("taps", "1,0;0,1").columns, 2);
  EXPECT_EQ(parseMatrix("taps", "0 1 2\n3 4 5").rows(), 2);
}

TEST(Matrix, ASemicolonEndsATypedRowAndSeparatesAFilesColumns) {
  EXPECT_EQ(parseMatrix("matrix", "1;0.5;").rows(), 2);
  EXPECT_EQ(parseMatrix("matrix", "1,0.5;").rows(), 1);
  EXPECT_EQ(load("1;0.5\n").rows(), 1);
}

TEST(Matrix, ComplexNumbersKeepTheirRowsAndColumns) {
  for (const std::string& form : std::vector<std::string>{
           "1+2j -0.5j\n3 -1e-2-4j", " (1.0e+00+2.0e+00j)  (0-0.5j)\n (3+0j)  (-1e-2+-4j)\n",
           "[[(1+2j), -0.5j], [3, np.complex128(-0.01-4j)]]", "1+2i,0-0.5i\n3+0i,-0.01-4i",
           "[1 + 2i, 0 - 0.5i; 3, -0.01 - 4i]"}) {
    SCOPED_TRACE(form);
    const Matrix matrix = load(form);
    EXPECT_EQ(matrix.values, Signal({1, 0, 3, -0.01}));
    EXPECT_EQ(matrix.imaginary, Signal({2, -0.5, 0, -4}));
    EXPECT_EQ(matrix.columns, 2);
  }
  const Matrix saved =
      load(npy("'descr': '<c8', 'fortran_order': False, 'shape': (2,)", {1, 2, 3, 4}));
  EXPECT_EQ(saved.values, Signal({1, 3}));
  EXPECT_EQ(saved.imaginary, Signal({2, 4}));
}

TEST(Matrix, ThreeAxesArePlanes) {
  for (const std::string& form :
       std::vector<std::string>{"[[[1, 2], [3, 4]],\n [[5, 6], [7, 8]]]",
                                npy("'descr': '<f4', 'fortran_order': True, 'shape': (2, 2, 2)",
                                    {1, 5, 3, 7, 2, 6, 4, 8})}) {
    const Matrix matrix = load(form);
    EXPECT_EQ(matrix.values, Signal({1, 2, 3, 4, 5, 6, 7, 8}));
    EXPECT_EQ(matrix.planes, 2);
  }
}

TEST(Matrix, NothingIsGuessed) {
  for (const auto& entry :
       {std::pair("1 2\n3\n", "line 2: one of 2 rows has 1"),
        std::pair("1 -2j", "one number or two"),
        std::pair("0 .5\n1 .5\n2 .5\n3 .5", "counts the rows"),
        std::pair("time,value\n0,.5\n2.08e-5,1\n4.17e-5,1\n6.25e-5,.5", "their time"),
        std::pair("0,1\n0.5,0.25\n", "header that pandas writes"),
        std::pair("[[[1]], [[2], [3]]]", "equally many rows")}) {
    EXPECT_THAT(errorOf([&] { load(entry.first); }), HasSubstr(entry.second));
  }
  EXPECT_THAT(errorOf([] { parseMatrix("taps", "0,5;0,25"); }), HasSubstr("decimal marks"));
}

TEST(SoundFile, GivesItsSamplesAndRateWhateverItsName) {
  const TemporaryFile file(wav({1, 0.5, -3, 0}));
  ASSERT_TRUE(isSoundFile(file.path()));
  const Sound sound = readSoundFile(file.path());
  EXPECT_EQ(sound.samples.values, Signal({1, 0.5, -3, 0}));
  EXPECT_EQ(sound.samples.columns, 2);
  EXPECT_EQ(sound.rate, 44100);
  EXPECT_FALSE(isSoundFile(TemporaryFile("Formants\n1\n", ".wav").path()));
  EXPECT_THAT(errorOf([&] { readMatrix(file.path()); }), HasSubstr("only cudafirfilter"));
}

TEST(SoundFile, ADamagedOneIsRefused) {
  const auto refusal = [](const std::string& bytes) {
    return errorOf([&] { readSoundFile(TemporaryFile(bytes).path()); });
  };
  EXPECT_THAT(refusal(wav(std::vector<float>(100)).substr(0, 300)), HasSubstr("cut short"));
  EXPECT_THAT(refusal(wav({1, 1}).replace(4, 4, "\xff\xff\xff\xff")), HasSubstr("to a pipe"));
  EXPECT_THAT(refusal(wav({})), HasSubstr("no samples"));
  EXPECT_THAT(refusal(wav({1, 1, 1, std::nanf("")})), HasSubstr("sample 1 of channel 1"));
  EXPECT_THAT(refusal(wav({1, 1}).replace(12, 4, "junk")), HasSubstr("cannot be read as sound"));
}

}  // namespace
}  // namespace cudadsp::test::matrix_test
