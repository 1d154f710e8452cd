# frozen_string_literal: true

require "fileutils"
require "open3"

# Profiles small programs that use spec/fixtures/native/extension.c, each in a process of its own.
module NativePrograms
  # Reading the CPU clock invites the scheduler in, so it is read seldom.
  PRELUDE = <<~RUBY
    require "pf2c"
    def cpu = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)
    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    def for_a_while(finish = now + 0.05) = (yield while now < finish)
    def repeat(seconds = 0.12, finish = cpu + seconds, &) = (for_a_while(&) while cpu < finish)
    def record(**, &) = Pf2c.profile(interval_ms: 1, time_mode: :cpu, **, &).write($stdout, format: :collapsed)
  RUBY

  # Call stacks, root first, with their weights.
  Stacks = Data.define(:weights) do
    def share(pattern) = weights.sum { |stack, weight| stack.match?(pattern) ? weight : 0 }.fdiv(weights.values.sum)
    def only(pattern) = with(weights: weights.select { |stack, _weight| stack.match?(pattern) })
    def to_s = weights.max_by(12, &:last).map { _1.join(" ") }.join("\n")
  end

  def self.directory
    @directory ||= Dir.mktmpdir("pf2c-native").tap do |directory|
      RSpec.configuration.reporter.register_listener(Cleaner.new(directory), :close)
      build("extension", File.join(directory, "chain.so"))
    end
  end

  def self.headers
    RbConfig::CONFIG.values_at("rubyhdrdir", "rubyarchhdrdir").map { "-I#{_1}" }
                    .push("-idirafter", File.join(RbConfig::CONFIG["rubyhdrdir"], "ruby", "internal"))
  end

  def self.build(fixture, library, *engine_sources)
    system("gcc", "-shared", "-fPIC", "-O2", "-g", "-fno-optimize-sibling-calls", *headers, "-o", library,
           "-D_GNU_SOURCE", "-I#{File.expand_path("../../ext/pf2c", __dir__)}", *engine_sources,
           File.expand_path("../fixtures/native/#{fixture}.c", __dir__), exception: true)
  end

  def self.leaky = @leaky ||= File.join(directory, "leaky.so").tap { build("leaky", _1) }

  def self.until_file = @until_file ||= File.join(directory, "until_file.so").tap { build("until_file", _1) }

  def self.libc_user = @libc_user ||= File.join(directory, "libc_user.so").tap { build("libc_user", _1) }

  def self.stuck = @stuck ||= File.join(directory, "stuck.so").tap { build("stuck", _1) }

  # The environment in which a program can call `with_disk`.
  def self.bad_disk
    @bad_disk ||= File.join(directory, "bad_disk.so").tap { build("bad_disk", _1) }
    { "LD_PRELOAD" => [*ENV.fetch("LD_PRELOAD", nil), @bad_disk].join(" ") }
  end

  Cleaner = Data.define(:directory) do
    def close(_notification) = FileUtils.rm_rf(directory)
  end

  def stacks_of(script, *flags, env: {})
    paths = [File.expand_path("../../lib", __dir__), NativePrograms.directory].map { "-I#{_1}" }
    out, err, status = Open3.capture3({ "RUBYOPT" => nil, **env }, RbConfig.ruby, "--disable-gems", *paths, *flags,
                                      "-e", PRELUDE, "-e", script)
    expect(status).to be_success, err
    Stacks.new(out.scan(/^(.*) (\d+)$/).to_h.transform_values(&:to_i))
  end

  # The environment for a Ruby whose interpreter has only its exported symbols.
  def stripped_libruby
    library = File.read("/proc/self/maps")[%r{/.*/libruby[^/]*\.so.*}] or skip "this Ruby has no shared libruby"
    copy = File.join(Dir.pwd, "lib", RbConfig::CONFIG.fetch("LIBRUBY_SONAME"))
    FileUtils.mkdir_p(File.dirname(copy))
    # A relocatable Ruby finds its standard library beside libruby.
    File.symlink(File.join(File.dirname(library), "ruby"), "lib/ruby")
    system("strip", "--remove-section=.note.gnu.build-id", "--remove-section=.gnu_debuglink", "-o", copy, library,
           exception: true)
    # musl knows a library by the name that it was asked for, and so must find the copy again.
    { "LD_PRELOAD" => copy, "LD_LIBRARY_PATH" => File.dirname(copy) }
  end
end
