# frozen_string_literal: true

# Runs soak_program.rb on each Ruby given, with each of its JITs, until they have taken SAMPLES between them.
# It fails on a crash, a hang, a frame that was named after its death, or a profiler whose memory keeps growing.
#
#   [SAMPLES=10000000] [RUN_S=60] ruby soak.rb RUBY...
require "etc"
require "json"
require "open3"
require "stringio"
require "tmpdir"
require "pf2c"
require_relative "../support/native_programs"

class SoakRun
  LIB = File.expand_path("../../lib", __dir__)
  SECONDS = Integer(ENV.fetch("RUN_S", 60))
  # The tables grow until they start afresh, and a new one sits beside the old for a moment.
  MOST_PROFILER_MB = 40
  # Whatever takes a dead frame's place would show as a name from no source file of this program.
  LIVE_NAME = /\A(?:\[.*\]|<.+|(?:block|rescue|ensure|singleton) .+|doomed_\d+|[A-Z][\w:]*[#.].+)\z/

  attr_reader :samples, :faults

  def initialize(ruby, *settings)
    @ruby = ruby
    @settings = settings
    @faults = []
    @samples = 0
  end

  def run
    Dir.mktmpdir("pf2c-soak") do |directory|
      file = File.join(directory, "soak.msgpack")
      output, status = launch(file)
      # A thread that crashes while the process exits may not change its status.
      is_clean = status.success? && output.match?(/\A[\d ]+\n\z/)
      is_clean ? judge(Pf2c::Profile.load(file), output) : faults << "#{status}\n#{output.lines.first(60).join}"
    end
    self
  end

  def to_s
    "#{`#{@ruby} -e "print RUBY_VERSION"`} #{@settings.join(" ")}: #{samples} samples; #{@summary} #{faults.join("; ")}"
  end

  private

  def launch(file)
    jit, *arguments = @settings
    bad_disk = File.join(File.dirname(file), "bad_disk.so").tap { NativePrograms.build("bad_disk", _1) }
    env = { "RUBY_MN_THREADS" => ("1" if arguments.include?("m:n")), "LD_PRELOAD" => bad_disk }
    Open3.capture2e(env, "timeout", "-s", "SEGV", "-k", "10", (SECONDS + 120).to_s,
                    @ruby, jit, "-I", LIB, File.join(__dir__, "soak_program.rb"), file, SECONDS.to_s, *arguments)
  end

  def judge(profile, output)
    @samples = profile.stats[:samples]
    check_names(profile.top(limit: nil).map(&:name))
    own_mb = most_profiler_bytes(profile) / 1e6
    faults << "the profiler held #{own_mb.round} MB" if own_mb > MOST_PROFILER_MB
    @summary = "lost #{profile.stats[:lost_ms].round} ms, #{profile.stats[:failed_walks]} failed walks, " \
               "profiler #{own_mb.round} MB, RSS by quarter #{quarters(output.split.map { Integer(_1) / 1024 })} MB"
  end

  def quarters(sizes) = sizes.each_slice((sizes.size / 4.0).ceil).map(&:max).join(" ")

  def check_names(names)
    faults << "dead frames: #{names.grep_v(LIVE_NAME).first(5)}" unless names.all?(LIVE_NAME)
    faults << "freed methods went unnamed" unless names.grep(/doomed_/).uniq.size == 20
  end

  # `stats` adds the processes up.
  def most_profiler_bytes(profile)
    json = StringIO.new.tap { profile.write(_1, format: :firefox) }.string
    counters = JSON.parse(json).fetch("counters").select { _1["name"].include?("profiler") }
    counters.map do |counter|
      counter.dig("samples", "count").reduce([0]) do |sums, step|
        sums << (sums.last + step)
      end.max
    end.max
  end
end

jits = ARGV.flat_map do |ruby|
  flags = %w[--disable-yjit --yjit --zjit]
  flags.select { |flag| Open3.capture2e(ruby, flag, "-e", "").then { |text, status| status.success? && text.empty? } }
       .map { [ruby, _1] }
end
plans = %w[native ractors m:n].cycle.lazy.with_index.flat_map do |threading, lap|
  jits.each_with_index.map do |jit, place|
    SoakRun.new(*jit, (lap + place).even? ? "cpu" : "wall", threading, ((lap + place) % 3).zero? ? "time" : "all")
  end
end
wanted = Integer(ENV.fetch("SAMPLES", 10_000_000))
done = []
plans.each_slice(Etc.nprocessors) do |batch|
  done.concat(batch.map { |plan| Thread.new { plan.run } }.map(&:value).each { puts _1 })
  $stdout.flush
  break if done.sum(&:samples) >= wanted || done.sum(&:samples).zero?
end
failed = done.count { _1.faults.any? }
puts "#{done.sum(&:samples)} samples in #{done.size} runs, #{failed} failed"
exit failed.zero?
