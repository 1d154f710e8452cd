# frozen_string_literal: true

require "fileutils"
require_relative "../../rakelib/include_rules"

RSpec.describe IncludeRules, :once, :tmpdir do
  def including(*names) = names.map { _1.start_with?("<") ? "#include #{_1}\n" : %(#include "#{_1}"\n) }.join

  def faults_of(files)
    { "core/base/fork.c" => "void f(void) {\n    pthread_atfork(a, b, c);\n}\n", **files }.each do |path, code|
      FileUtils.mkdir_p(File.dirname(path))
      File.write(path, code)
    end
    described_class.new(".").faults
  end

  it "passes code that keeps to its layers, whatever its comments say" do
    expect(faults_of("core/store/a.c" => including("core/store/a.h", "core/base/b.h"),
                     "core/base/b.h" => "/* pthread_atfork() and RUBY_API_VERSION_CODE\n#include <ruby.h> */\n",
                     "reader/formats.c" => including("reader/heap/c.h", "core/store/a.h"),
                     "engine/os/d.c" => including("<linux/futex.h>", "<sys/syscall.h>"),
                     "engine/cruby/e.c" => including("<ruby.h>", "<ruby/version.h>", "engine/os/d.h"),
                     "engine/engine.c" => including("engine/heapdump/f.h"),
                     "binding/g.c" => including("<ruby.h>", "engine/engine.h", "reader/formats.h", "perf/h.h")))
      .to be_empty
  end

  [%w[core/base/a.c core/profile/b.h], %w[core/store/a.c reader/export/b.h], %w[reader/export/a.c reader/report/b.h],
   %w[reader/heap/a.c reader/formats.h], %w[reader/formats.c engine/os/b.h], %w[engine/sampler/a.h engine/drain/b.h],
   %w[engine/heapdump/a.c engine/engine.h], %w[engine/engine.c perf/b.h], %w[perf/a.c engine/os/b.h],
   %w[engine/engine.c binding/b.h]].each do |file, header|
    it "refuses #{header} in #{file}" do
      expect(faults_of(file => including(header))).to eq ["#{file}: may not include #{header}"]
    end
  end

  it "follows a relative include" do
    expect(faults_of("core/base/a.c" => including("../store/b.h"), "core/store/b.h" => ""))
      .to eq ["core/base/a.c: may not include core/store/b.h"]
  end

  [%w[engine/drain/a.c <ruby.h>], %w[engine/engine.c <ruby/debug.h>], %w[binding/a.c <ruby/version.h>],
   %w[core/base/a.c <linux/futex.h>], %w[engine/sources/a.c <sys/syscall.h>]].each do |file, header|
    it "refuses #{header} in #{file}" do
      expect(faults_of(file => including(header))).to eq ["#{file}: may not use #{header}"]
    end
  end

  it "refuses a test of Ruby's version outside engine/cruby" do
    expect(faults_of("engine/sources/a.c" => "#if RUBY_API_VERSION_MAJOR > 3\n#endif\n"))
      .to eq ["engine/sources/a.c: may not use RUBY_API_VERSION_MAJOR"]
  end

  it "finds a cycle of includes, through both files of a module" do
    expect(faults_of("perf/a.c" => including("perf/b.h"), "perf/b.h" => including("perf/c.h"),
                     "perf/c.c" => including("perf/a.h", "perf/c.h"), "perf/d.c" => including("perf/a.h")))
      .to eq ["a cycle of includes or calls:\n  perf/a -> perf/b\n  perf/b -> perf/c\n  perf/c -> perf/a"]
  end

  it "finds modules that call each other through a shared header" do
    expect(faults_of("perf/parts.h" => "void pf2c_a(void);\nvoid pf2c_b(void);\n",
                     "perf/a.c" => "#{including("perf/parts.h")}void pf2c_a(void) {\n    pf2c_b();\n}\n",
                     "perf/b.c" => "#{including("perf/parts.h")}void pf2c_b(void) {\n    pf2c_a();\n}\n"))
      .to eq ["a cycle of includes or calls:\n  perf/a -> perf/b\n  perf/b -> perf/a"]
  end

  it "allows 24 modules in a folder, but not 25" do
    expect(faults_of((1..24).flat_map { [["perf/#{_1}.c", ""], ["perf/#{_1}.h", ""]] }.to_h)).to be_empty
    expect(faults_of("perf/25.h" => "")).to eq ["perf/: 25 modules, and 24 is the most"]
  end

  it "refuses an unknown folder" do
    expect(faults_of("engine/misc/a.c" => including("core/base/b.h"))).to eq ["engine/misc/: an unknown folder"]
  end

  it "wants pthread_atfork in exactly one file" do
    expect(faults_of("perf/a.c" => "pthread_atfork(a, b, c);")).to match [%r{is in 2: core/base/fork.c, perf/a.c\z}]
    expect(faults_of("perf/a.c" => "", "core/base/fork.c" => "")).to match [/exactly one file, but is in 0/]
  end
end
