# frozen_string_literal: true

# One process of the soak: it does all that has broken profilers, at once, while it streams samples to OUT.
# It prints JSON: its resident size in kB after each round, and the faults that another library's handler saw.
# A control does a given number of the same rounds without pf2c. One that listens keeps its pid in OUT.pid, and leaves
# the last third of its time to its clients' recordings.
#
#   export LD_PRELOAD="bad_disk.so fault_counter.so"
#   ruby soak_program.rb native|ractors|m:n OUT SECONDS TIME_MODE time|all INTERVAL_MS [listens]
#   ruby soak_program.rb native|ractors|m:n control ROUNDS
require "monitor"
require "zlib"
require_relative "../fixtures/work"

threading, out, length, time_mode, sources, interval, listens = ARGV
IS_CONTROL = out == "control"

if IS_CONTROL
  module Pf2c
    def self.label(**) = yield
    def self.mark(*, **) = yield
    def self.add_label(**) = nil
    def self.trace = yield
    def self.running? = false
  end
else
  require listens ? "pf2c/listen" : "pf2c"
end

class Soak
  module Role
    def perform = burn(1)
  end

  Job = Struct.new(:payload)

  STEPS = %i[doom_methods churn_threads switch_fibers capture_environments recurse allocate compress churn_libraries
             churn_singletons hang_disk snapshot pipe trace keep_time contend raise_errors].freeze
  TEXT = Random.new(1).bytes(100_000).unpack1("H*").freeze
  LIBRARIES = %w[libbz2.so.1.0 libresolv.so.2 libutil.so.1].freeze

  def initialize(out, threading)
    @random = Random.new(1)
    # With shared native threads CRuby's own scheduler can hang or crash in the child of a fork, up to 4.0 at least.
    @steps = STEPS + { "native" => %i[fork_child], "ractors" => %i[run_ractors] }.fetch(threading, [])
    # On Ruby 3 that scheduler can also fail to wake a thread that waits on a pipe, with no profiler too.
    @steps -= %i[pipe trace] if threading == "m:n" && RUBY_VERSION.start_with?("3.")
    @out = out
    @round = 0
  end

  def round
    @round += 1
    @steps.shuffle(random: @random).each do |step|
      Pf2c.label(step:) do
        Pf2c.mark(step, round: @round) { send(step) }
        Pf2c.add_label(round: "round #{@round}")
      end
    end
  end

  def self.faults = libc("fault_counter_count").call

  # The long strings start collections from malloc, whose sweeps do not stop the other Ractors.
  def self.ractor_job
    Pf2c.label(in: :ractor) { 5000.times.sum { |number| [Array.new(20) { "s#{_1}" }, "s#{number}" * 200].size } }
  end

  private

  def doom_methods
    20.times do |number|
      Class.new { class_eval("def doomed_#{number} = burn(1)", __FILE__, __LINE__) } # def doomed_0 = burn(1)
           .new.send("doomed_#{number}")
    end
    GC.compact
  end

  # A sampled method leads to its singleton class, and that to its object: a profiler that holds one holds a payload.
  def churn_singletons
    20.times do
      Job.new("x" * 250_000).extend(Role).perform
      Job.new("x" * 250_000).tap { |job| def job.perform = burn(1) }.perform
    end
    GC.start # or the peak would depend on when garbage happens to be collected
  end

  def churn_threads
    Array.new(200) { |number| Thread.new { (spin(2000) || number.odd?) && sleep } }.each { _1.kill.join }
    Array.new(4) { Thread.new { 50.times { spin(5000) || Thread.pass } } }.each(&:join)
  end

  def switch_fibers
    fiber = Fiber.new { loop { Pf2c.label(fiber: "long") { Fiber.yield spin(200) } } }
    5000.times { fiber.resume }
    500.times { Fiber.new { Pf2c.mark("abandoned") { Fiber.yield } }.resume }
  end

  # The locks move and die while they are waited for, and one waiter is killed. It must end before the lock is
  # free: CRuby would wake it and no other.
  def contend
    [Mutex.new, Monitor.new].each do |lock|
      threads = Array.new(5) { Thread.new { 40.times { lock.synchronize { spin(500) || Thread.pass } } } }
      lock.synchronize { Thread.pass || (threads.first.kill.join && GC.compact) }
      threads.each(&:join)
    end
  end

  def raise_errors
    errors = Array.new(5) { Class.new(StandardError) }
    3000.times do |number|
      raise errors[number % 5]
    rescue StandardError
      next
    end
  end

  def capture(text) = text.match(/a/) && [1].each { |outer| [2].each { |inner| proc { outer + inner } } }

  def capture_environments = 30_000.times { capture("a") }

  # At 4 ms the observer samples a loop that wakes on the clock, and the threads that it starts.
  def keep_time
    15.times do
      sleep((4 - (now_ms % 4)) / 1000)
      Thread.new { 200.times { capture("a") } }.join
    end
  end

  def recurse(depth = 2500) = depth.zero? ? burn(10) : recurse(depth - 1)

  def allocate = 10.times { Array.new(20_000) { "item #{_1}" }.sort }

  def trace = Pf2c.trace { churn_threads && pipe }

  def compress = Array.new(2) { Thread.new { Zlib::Deflate.deflate(TEXT, 9) } }.push(allocate).first(2).each(&:join)

  def churn_libraries
    libc("getpid")
    LIBRARIES.each do |name|
      handle = Fiddle::Handle.new(name)
      checksum(handle) if name.start_with?("libbz2")
      handle.close
    rescue Fiddle::DLError
      next
    end
  end

  def checksum(bzip2)
    arguments = [*[Fiddle::TYPE_VOIDP] * 3, *[Fiddle::TYPE_INT] * 4]
    Fiddle::Function.new(bzip2["BZ2_bzBuffToBuffCompress"], arguments, Fiddle::TYPE_INT)
                    .call("\0" * TEXT.size, [TEXT.size].pack("I"), TEXT.dup, 50_000, 1, 0, 0)
  end

  # The buffer is too large to be embedded: a read into a page that compaction has locked fails with EFAULT.
  def pipe
    buffer = String.new(capacity: 4096)
    IO.pipe do |reader, writer|
      echo = Thread.new { 2000.times { reader.read(64, buffer) } }
      2000.times { writer.write(TEXT[0, 64]) }
      echo.join
    end
  end

  def hang_disk = Pf2c.running? ? with_disk(:hung, @out) { doom_and_allocate } : doom_and_allocate

  def doom_and_allocate = doom_methods && allocate

  def fork_child
    return unless (@round % 4).zero?

    child = fork do
      before = Soak.faults
      doom_methods && churn_threads
      abort "another handler saw a child's faults" unless Soak.faults == before
    end
    _, status = Process.wait2(child)
    abort "a child failed: #{status}" unless status.success?
  end

  # Early only: a snapshot holds the whole file, which would hide whether memory is flat.
  def snapshot = @round < 5 && Pf2c.running? && Pf2c.snapshot.stats

  def run_ractors
    ractors = Array.new(3) { Ractor.new { Soak.ractor_job } }
    allocate
    ractors.each { _1.respond_to?(:value) ? _1.value : _1.take }
  end
end

every_source = { retained: true, allocation_interval: 200, malloc: true, malloc_interval: 32_768, io: true }
Warning[:experimental] = false
install = libc("fault_counter_install") # before compaction, under which ZJIT can crash in `require`, with no profiler
GC.auto_compact = true
soak = Soak.new(out, threading)
deadline = now_ms + (Float(length) * 1000)
resident_kb = []
options = { out:, flush_s: 0.25, time_mode:, **(every_source if sources == "all").to_h }
Pf2c.start(interval_ms: Float(interval), **options) unless IS_CONTROL
abort "the fault handler was refused" unless install.call.zero?
File.write("#{out}.new", Process.pid) && File.rename("#{out}.new", "#{out}.pid") if listens
while IS_CONTROL ? resident_kb.size < Integer(length) : now_ms < deadline
  soak.round
  resident_kb << Integer(File.read("/proc/self/status")[/VmRSS:\s*(\d+)/, 1])
  Pf2c.stop if listens && Pf2c.running? && deadline - now_ms < Float(length) * 1000 / 3
end
File.delete("#{out}.pid") if listens
Pf2c.stop if Pf2c.running?
answer(resident_kb:, faults: Soak.faults)
# As it exits, CRuby frees the Ractor of a shared native thread that may still be ending, and can crash, with no
# profiler too (https://github.com/ruby/ruby/pull/17736).
exit!(true) unless threading == "native"
