#include <gmock/gmock.h>

#include <cmath>

#include "gpucore/design/sos_source.h"
#include "tests/support/signals.h"

namespace cudadsp::test::sections_file_test {
namespace {

using testing::HasSubstr;

const Sos kTwo{{0.5, 0.25, 0.125, -0.3, 0.2}, {1, 2, 1, -1.5, 0.75}};

Sos load(const std::string& contents) {
  return SosSource::fromFile(TemporaryFile(contents).path()).at(48000);
}

void expectAllRead(std::initializer_list<std::string> forms, const Sos& expected = kTwo) {
  for (const std::string& form : forms) {
    EXPECT_EQ(errorOf([&] { EXPECT_EQ(load(form), expected) << form; }), "") << form;
  }
}

void expectAllRefused(std::initializer_list<std::pair<std::string, std::string>> cases) {
  for (const auto& entry : cases) {
    EXPECT_THAT(errorOf([&] { load(entry.first); }), HasSubstr(entry.second)) << entry.first;
  }
}

template <class Stored>
std::string npy(const std::string& header, const std::vector<Stored>& values) {
  const std::string start("\x93NUMPY\1\0", 8);
  return start + static_cast<char>(header.size()) + '\0' + header +
         std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Stored));
}

TEST(SectionsFile, SeparatorsLineEndsAndCommentsMakeNoDifference) {
  const std::string clean = "0.5 0.25 0.125 1 -0.3 0.2\n1 2 1 1 -1.5 0.75\n";
  expectAllRead({
      clean,
      "\uFEFF5e-1\t.25\t+0.125\t1.\t\u22120.3\t0.2\r\n\r\n1\t2\t1\t1\t-1.5\t0.75",
      "# 8 kHz\r0.5, 0.25, 0.125, 1, -0.3, 0.2, % first\r,,,,,\r1,2,1,1,-1.5,0.75 // last",
      "1 0.5 0.25 2 -0.6 0.4\n-1 -2 -1 -1 1.5 -0.75",
      "0.5\n0.25\n0.125\n1\n-0.3\n0.2\n1\n2\n1\n1\n-1.5\n0.75\n",
      "0.5 0.25 0.125 1 -0.3 0.2; 1 2 1 1 -1.5 0.75;",
      "0.5,0.25,0.125,1,-0.3,0.2;1,2,1,1,-1.5,0.75",
      "Filter: one of two\nChannel: left\nBessel, Wn = [0.1 0.3]\n" + clean,
      "4th order low-pass (100 Hz), M\xFCller\nfs = 48000\n-----\n" + clean,
  });
}

TEST(SectionsFile, SpreadsheetsAndPandasRead) {
  expectAllRead({
      "sep=;\nb0;b1;b2;a0;a1;a2\n0,5;0,25;0,125;1;-0,3;0,2\n1;2;1;1;-1,5;7,5E-01;\n",
      "0,5 0,25 0,125 1,0 -0,3 0,2\n1 2 1 1 -1,5 0,75",
      "\"0,5\",\"0,25\",\"0,125\",1,\"-0,3\",\"0,2\"\n1,2,1,1,\"-1,5\",\"0,75\"",
      ",0,1,2,3,4,5\n0,0.5,0.25,0.125,1.0,-0.3,0.2\n1,1.0,2.0,1.0,1.0,-1.5,0.75\n",
      ";0;1;2;3;4;5\n0;0,5;0,25;0,125;1,0;-0,3;0,2\n1;1,0;2,0;1,0;1,0;-1,5;0,75\n",
      "0,1,2,3,4,5\n0.5,0.25,0.125,1.0,-0.3,0.2\n1.0,2.0,1.0,1.0,-1.5,0.75\n",
      ",b0,b1,b2,a0,a1,a2\n0,0.5,0.25,0.125,1,-0.3,0.2\n1,1,2,1,1,-1.5,0.75\n",
      "    b0 b1 b2 a0 a1 a2\n0 0.5 0.25 0.125 1 -0.3 0.2\n1 1 2 1 1 -1.5 0.75\n",
      "Name,A0,A1,A2,B0,B1,B2\nlow,1,-0.3,0.2,0.5,0.25,0.125\nhigh,1,-1.5,0.75,1,2,1\n",
  });
  expectAllRead({"0,5 0,25 0,1 1,0 0,3 0,2"}, {{0.5, 0.25, 0.1, 0.3, 0.2}});
}

TEST(SectionsFile, LiteralsRead) {
  expectAllRead({
      "[[ 0.5 0.25 0.125 1.\n  -0.3 0.2]\n [ 1. 2. 1. 1.\n -1.5 0.75]]",
      R"(array([[0.5, 0.25, 0.125, 1., -0.3,
                 0.2],
                [1., 2., 1., 1., -1.5, 0.75]], shape=(2, 6), dtype=float32))",
      "[[np.float64(0.5), np.float64(0.25), 0.125, 1, -0.3, 0.2], (1, 2, 1, 1, -1.5, 0.75)]",
      R"({"name": "a \"#1\" [", "band": [1, 2], "gain": 1,
          "sos": [[0.5,0.25,0.125,1,-0.3,0.2],[1,2,1,1,-1.5,0.75]]})",
      "{'rows': array([[0.5, 0.25, 0.125, 1, -0.3, 0.2], [1, 2, 1, 1, -1.5, 0.75]])}",
      "sos = [0.5 0.25 0.125 1 -0.3 0.2; % first\n 1 2 1 1 -1.5 0.75];",
      "[0.5 0.25 0.125 1 -0.3 0.2\n 1 2 1 1 -1.5 0.75]",
      "[0,5 0,25 0,125 1 -0,3 0,2; 1 2 1 1 -1,5 0,75]",
      "double sos[2][6] = {\n{0.5, 0.25, 0.125, 1, -0.3, 0.2},\n{1, 2, 1, 1, -1.5, 0.75},\n};",
  });
}

TEST(SectionsFile, MatlabScaleValuesMultiplyIn) {
  const std::string matrix = "% Stable: Yes\nSOS Matrix:   \n1 0.5 0.25 1 -0.3 0.2\n";
  expectAllRead({matrix + "4 8 4 1 -1.5 0.75\n\nScale Values:  \n0.5\n0.25\n",
                 matrix + "4 8 4 1 -1.5 0.75\nScale Values:\n0.5\n0.5\n0.5\n"});
  expectAllRefused({{matrix + "Scale Values:\n1\n2\n3", "line 7: 3 scale values"},
                    {matrix + "Scale Values:\n", "no numbers"}});
}

TEST(SectionsFile, NpyReadsInEitherOrderAndPrecision) {
  const std::string rest = "'fortran_order': False, 'shape': (2, 6), }";
  const Signal rows{0.5, 0.25, 0.125, 1, -0.3, 0.2, 1, 2, 1, 1, -1.5, 0.75};
  const std::string whole = npy("{'descr': '<f8', " + rest, rows);
  expectAllRead({whole, npy("{'descr': '<f8', 'fortran_order': True, 'shape': (2, 6), }",
                            Signal{0.5, 1, 0.25, 2, 0.125, 1, 1, 1, -0.3, -1.5, 0.2, 0.75})});
  expectAllRead({npy<float>("{'descr': '<f4', 'fortran_order': False, 'shape': (6,), }",
                            {0.1F, 0, 0, 1, 0.5F, 0})},
                {{0.1F, 0, 0, 0.5, 0}});
  expectAllRefused({
      {whole.substr(0, whole.size() - 48), "48 bytes of data where its shape needs 96"},
      {whole.substr(0, 20), "header is cut short"},
      {npy("{'descr': '<c8', " + rest, rows), "dtype \"<c8\""},
      {npy("{'descr': '<f8', " + rest, Signal(12, NAN)), "row 1, column 1 is not a finite"},
      {npy("{'descr': '<f8', 'fortran_order': False, 'shape': (2, 2, 3)}", rows),
       "[channel][section][6]"},
      {npy("{'descr': '<f8', 'fortran_order': False, 'shape': (4294967296, 4294967296)}", rows),
       "must hold 1 to"},
  });
}

TEST(SectionsFile, MiniDspFeedbackIsNegatedWhetherOrNotBothSignsAreStable) {
  expectAllRead({
      "biquad1,\nb0=0.5,\nb1=0.25,\nb2=0.125,\na1=0.3,\na2=-0.2,\n"
      "biquad2,\nb0=1,\nb1=2,\nb2=1,\na1=1.5,\na2=-0.75",
      "\"biquad1\",\"b0=0.5\",\"b1=0.25\",\"b2=0.125\",\"a1=0.3\",\"a2=-0.2\"\n"
      "\"biquad2\",\"b0=1\",\"b1=2\",\"b2=1\",\"a1=1.5\",\"a2=-0.75\"",
      "Left woofer\r\n\r\nbiquad1,\r\nb0=0,5,\r\nb1=0,25,\r\nb2=0,125,\r\na1=0,3,\r\na2=-0,2,\r\n"
      "biquad2,b0=1,b1=2,b2=1,a1=1.5,a2=-0.75",
  });
  expectAllRefused({
      {"biquad1,\nb0=1,\nb1=0,\nb2=0,\na1=-1.5,\na2=0.75", "line 1: section 1: it is unstable"},
      {"biquad1,\nb0=1,\nb1=0,\nb2=0,\na1=0,", "line 1: a miniDSP biquad needs"},
      {"biquad1,\nb0=1,\nb1=0,\nb2=0,\na0=1,\na1=0,\na2=0", "line 5"},
      {"b0=1,\nb1=0,\nb2=0,\na1=0.5,\na2=0", "the sign of a1 and a2 is ambiguous"},
  });
}

TEST(SectionsFile, MalformedCoefficientsAreRefusedWithTheirPlace) {
  const std::string good = "1 2 1 1 -1.5 0.75\n";
  expectAllRefused({
      {"40", "line 1: 1 number cannot be cut into sections"},
      {"", "is empty"},
      {"# only this\n", "is empty"},
      {"1 2 1 1 0.5 0.2 7", "line 1: 7 numbers"},
      {good + "1 2 1 1 0.5 0.2 7", "line 2: section 2 must have six numbers"},
      {good + "\n1 2 1 0 0.5 0.2", "line 3: section 2: a0 is 0"},
      {"nan 2 1 1 0.5 0.2\n" + good, "line 1: \"nan\" is not a finite"},
      {good + "1e999 2 1 1 0.5 0.2", "line 2: \"1e999\" is not a finite"},
      {"O.5 2 1 1 0.5 0.2\n" + good, "line 1: \"O.5\" is not a number"},
      {good + "#REF!,2,1,1,0.5,0.2", "line 2: \"#REF!\""},
      {"1,2,1,,1,0.5,0.2", "line 1: a field is empty"},
      {"1;2;1;;1;0,5;0,2", "line 1: a field is empty"},
      {good + "0 0 0 1 0.5 0.2", "line 2: section 2: the numerator is all zero"},
      {"1 2 1 1 -1.9990 0.9990", "few digits"},
      {"1 0 0 1 0 1", "on or outside the unit circle"},
      {"[[1 2 1 1 0.5 0.2]\n ...\n [1 2 1 1 0.5 0.2]]",
       "line 2: \"...\" shows that numbers were cut"},
      {"[[1 2 1 1 0.5 0.2],\n [1 2 1 1 0.5 0.2]", "line 1: this bracket never closes"},
      {"[1 sqrt(2) 1 1 0.5 0.2]", "\"sqrt\" is not a number"},
      {std::string("1\0 \0", 4), "UTF-16"},
  });
}

TEST(SectionsFile, WhatCouldMeanAnotherFilterIsRefused) {
  std::string sixRowsOfFive;
  for (int row = 0; row < 6; ++row) sixRowsOfFive += "0.9 0.1 0.2 0.5 0.1, ";
  expectAllRefused({
      {"1 2 1 0.5 0.2", "b0 b1 b2 1 a1 a2 for the first reading, or b0 b1 b2 1 -a1 -a2"},
      {"1 2 1 0.5 0.2\n1 2 1 0.5 0.2", "line 1: section 1 has five numbers"},
      {sixRowsOfFive, "five numbers"},
      {"b0,b1,b2,a1,a2,fs\n1,2,1,0.5,0.2,0.1", "five numbers"},
      {"0,5 0,25 0.1 1,0 0,3 0,2", "\"0,5\" may be one number or two"},
      {"1,5, 0,2, 1,1, 1,0, 0,3, 0,2", "may be one number or two"},
      {"g = 0.003\n1 2 1 1 0.5 0.2", "line 1: \"g\" may be a factor"},
      {"b0,b1,b2,a0,a1,a2,gain\n1,2,1,1,0.5,0.2,3", "\"gain\" may be a factor"},
      {R"({"sos": [[1,2,1,1,0.5,0.2]], "k": 0.1})", "\"k\" may be a factor"},
      {"sos = [1 2 1 1 0.5 0.2];\ng = [0.1];", "line 2: \"g\" lies outside the brackets"},
      {R"({"b": [1,2,1], "a": [1,0.5,0.2]})", "one member \"sos\""},
      {"1 2 1 1 0.5 0.2\nPreamp: -3 dB", "line 1"},
  });
}

TEST(SectionsFile, MatlabHeadersReadWithTheirGains) {
  const std::string top =
      "/* IIR */\n#define MWSPT_NSEC 5\nconst int NL[MWSPT_NSEC] = { 1,3,1 };\n";
  expectAllRead({top + "const real64_T NUM[MWSPT_NSEC][3] = {\n{0.5, 0, 0},\n{1, 0.5, 0.25},\n"
                       "{4, 0, 0}, {1, 2, 1}, {0.25, 0, 0}\n};\nconst int DL[MWSPT_NSEC] = {1,3};\n"
                       "const real64_T DEN[MWSPT_NSEC][3] = {\n{1, 0, 0}, {1, -0.3, 0.2},\n"
                       "{1, 0, 0}, {1, -1.5, 0.75}, {1, 0, 0}\n};\n"});
  expectAllRead({"const int NL = 3;\nconst real32_T NUM[3] = {1, 2, 1};\nconst int DL = 3;\n"
                 "const real32_T DEN[3] = {1, -1.5f, 0.75f};"},
                {kTwo[1]});
  expectAllRefused({{top + "int NUM[1][3] = {{9, 9, 9}};\nint DEN[1][3] = {{16384, 1, 1}};",
                     "export floating point"}});
}

TEST(SectionsFile, PolynomialsAreNotTakenForSections) {
  for (const char* text : {
           "0.809,-4.045,8.09,-8.09,4.045,-0.809\n1,-4.576,8.394,-7.713,3.549,-0.6544",
           "[[0.1, 0.2, 0.3, 0.4, 0, 0], [1, -0.5, 0.25, 0.5, 0.1, 0]]",
           "1 2 1\n1 -1.5 0.75",
           "1 4 6 4 1\n1 -0.5 0.2 0.1 0.05",
           "b = [1 2 1];\na = [1 -1.5 0.75];",
           "Numerator:\n1\n2\n1\nDenominator:\n1\n-1.5\n0.75",
           "restype,iir\ngpass,2.0\nb,1.0,2.0,1.0\na,1.0,-1.5,0.75",
       }) {
    EXPECT_THAT(errorOf([&] { load(text); }), HasSubstr("tf2sos")) << text;
  }
  // The cookbook's notches have b0 = 1 and another a0.
  EXPECT_EQ(load("1 -1.9 1 1.25 -1.9 0.75\n1 -1.5 1 1.25 -1.5 0.75").size(), 2);
}

TEST(SectionsFile, TapsNameTheirElement) {
  const std::string six = "0.05\n0.15\n0.3\n0.3\n0.15\n0.05\n";
  expectAllRefused({{"% FIR\nNumerator:\n" + six, "cudafirfilter"},
                    {"tap\n" + six, "cudafirfilter"},
                    {"radix=10;\ncoefdata=1,2,3,3,2,1;", "cudafirfilter"},
                    {"restype,fir\ntaps,1,2,3,3,2,1", "cudafirfilter"},
                    {"const int BL = 6;\nconst int B[6] = {1,2,3,3,2,1};", "cudafirfilter"},
                    {"the first of my two low sections is 1 2 1 1 0 0\n1 2 1 1 0 0", "line 1"}});
}

TEST(SectionsFile, LimitsAreStated) {
  std::string rows;
  for (int row = 0; row < kMaxSections; ++row) rows += "1 0 0 1 0 0\n";
  EXPECT_EQ(load(rows).size(), kMaxSections);
  EXPECT_THAT(errorOf([&] { load(rows + "1 0 0 1 0 0"); }), HasSubstr("the limit is 256"));
  EXPECT_THAT(errorOf([] { load(std::string((1 << 24) + 1, '\n')); }),
              HasSubstr("limit is 16 MiB"));
  EXPECT_THAT(errorOf([] { load(std::string(100000, '[')); }), HasSubstr("32 levels"));
}

TEST(SectionsFile, AFileThatCannotBeReadIsNamed) {
  for (const std::string path : {"no-such-file.txt", ".", "/dev/null"}) {
    EXPECT_THAT(errorOf([&] { SosSource::fromFile(path); }), testing::StartsWith(path + ": "));
  }
}

TEST(SosText, ItsErrorsNameThePropertyAndTheValue) {
  EXPECT_EQ(SosSource::fromSosText("0.5 0.25 0.125 1 -0.3 0.2; 1 2 1 1 -1.5 0.75").at(1), kTwo);
  EXPECT_THROW(SosSource::fromSosText("40"), SettingError);
  EXPECT_EQ(errorOf([] { SosSource::fromSosText("1 0 0 1 0 0; 1 0 0 0 0 0"); }),
            "sos=\"1 0 0 1 0 0; 1 0 0 0 0 0\": section 2: a0 is 0");
}

}  // namespace
}  // namespace cudadsp::test::sections_file_test
