# frozen_string_literal: true

# Runs soak_program.rb on each Ruby given, with each of its JITs, until they have taken SAMPLES between them.
# It fails on a crash, a hang, a frame that was named after its death, a fault that another library's handler saw, or
# too much memory: by the profiler's own count, or beside a control that does the same rounds without pf2c.
#
#   [SAMPLES=10000000] [RUN_S=60] ruby soak.rb RUBY...
require "etc"
require "json"
require "open3"
require "stringio"
require "tmpdir"
require "pf2c"
require_relative "../support/native_programs"
require_relative "soak_client"

class SoakRun
  LIB = File.expand_path("../../lib", __dir__)
  PROGRAM = File.join(__dir__, "soak_program.rb")
  SECONDS = Integer(ENV.fetch("RUN_S", 60))
  # The tables grow until they start afresh, and a new one sits beside the old for a moment.
  MOST_PROFILER_MB = 40
  MOST_MB_ABOVE_CONTROL = 15
  # glibc's own threshold for mapping a block rises as the program runs. Freed blocks then stay resident by chance, and
  # the peak varies by more than the limit, with no profiler too. So do the 16 KiB signal stacks of Ruby's threads: they
  # grow the heap whenever the threads' VM stacks have filled its gaps. This maps every block from that size up.
  STEADY_MALLOC = { "MALLOC_MMAP_THRESHOLD_" => "16384" }.freeze
  # Whatever takes a dead frame's place would show as a name from no source file of this program.
  LIVE_NAME = /\A(?:\[.*\]|<.+|(?:block|rescue|ensure|singleton) .+|doomed_\d+|perform|[A-Z][\w:]*[#.].+)\z/

  attr_reader :samples, :faults

  def initialize(ruby, jit, threading, *settings)
    @ruby = ruby
    @jit = jit
    @threading = threading
    @settings = settings
    @faults = []
    @samples = 0
    @summary = []
  end

  def run
    Dir.mktmpdir("pf2c-soak") do |directory|
      @env = { "RUBY_MN_THREADS" => ("1" if @threading == "m:n"), "LD_PRELOAD" => libraries(directory).join(" "),
               **STEADY_MALLOC }
      file = File.join(directory, "soak.msgpack")
      client = SoakClient.new("#{file}.pid")
      profiled = client.beside { launch(file, SECONDS, *@settings) } or next
      judge(Pf2c::Profile.load(file))
      judge_client(client) if @settings.include?("listens")
      faults << "another handler saw #{profiled[:faults]} faults" unless profiled[:faults].zero?
      control = launch("control", profiled[:resident_kb].size) or next
      compare_memory(profiled[:resident_kb], control[:resident_kb])
    end
    self
  end

  def to_s
    name = [`#{@ruby} -e "print RUBY_VERSION"`, @jit, @threading, *@settings].join(" ")
    ["#{name}: #{["#{samples} samples", *@summary].join(", ")}", *faults.map { "  FAILED: #{_1}" }].join("\n")
  end

  private

  def libraries(directory)
    %w[bad_disk fault_counter].map { |name| File.join(directory, "#{name}.so").tap { NativePrograms.build(name, _1) } }
  end

  # What the program answered, or nil if it failed.
  def launch(*arguments)
    output, status = Open3.capture2e(@env, "timeout", "-s", "SEGV", "-k", "10", ((2 * SECONDS) + 120).to_s,
                                     @ruby, @jit, "-I", LIB, PROGRAM, @threading, *arguments.map(&:to_s))
    # A thread that crashes while the process exits may not change its status.
    return JSON.parse(output, symbolize_names: true) if status.success? && output.match?(/\A\{.*\}\n\z/)

    faults << "#{"the control, " if arguments.first == "control"}#{status}\n#{output.lines.first(60).join}"
    nil
  end

  def judge_client(client)
    @samples += client.samples
    @summary << client
    faults.concat(client.faults)
    check_for_dead(client.names)
  end

  def judge(profile)
    @samples = profile.stats[:samples]
    check_names(profile.top(limit: nil).map(&:name))
    own_mb = most_profiler_bytes(profile) / 1e6
    faults << "the profiler held #{own_mb.round} MB" if own_mb > MOST_PROFILER_MB
    @summary.push(*profile.stats[:lost].map { |reason, ms| "lost #{ms.round} ms (#{reason})" },
                  "#{profile.stats[:failed_walks]} failed walks", "profiler #{own_mb.round} MB")
  end

  def compare_memory(*sizes_kb)
    profiled, control = sizes_kb.map { |sizes| sizes.map { _1 * 1024 / 1e6 } }
    excess = profiled.max - control.max
    faults << "RSS was #{excess.round(1)} MB above the control's" if excess > MOST_MB_ABOVE_CONTROL
    @summary << "RSS by quarter #{quarters(profiled)} MB (control #{quarters(control)})"
  end

  def quarters(sizes) = sizes.each_slice((sizes.size / 4.0).ceil).map { _1.max.round }.join(" ")

  def check_for_dead(names)
    faults << "dead frames: #{names.grep_v(LIVE_NAME).first(5)}" unless names.all?(LIVE_NAME)
  end

  def check_names(names)
    check_for_dead(names)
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
    turn = lap + place
    interval_ms = turn % 5 == 1 ? 4 : 0.1
    settings = [turn.even? ? "cpu" : "wall", (turn % 3).zero? ? "time" : "all", interval_ms]
    SoakRun.new(*jit, threading, *settings, *("listens" if turn % 4 < 2))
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
