# frozen_string_literal: true

RSpec.describe "Pf2c.trace", :programs, :tmpdir do
  let(:work) do
    <<~RUBY
      require #{NativePrograms.leaky.dump}
      class Point; end
      NULL = File.open(File::NULL, "w")
      TEXT = "abc".freeze
      def work(count)
        while (count -= 1) >= 0
          Point.new
          Leaky.give(Leaky.take(100))
          NULL.syswrite(TEXT)
          yield if block_given?
        end
      end
      def counts(trace) = [trace.objects_by_class["Point"], trace.io_bytes]
      work(100)
    RUBY
  end

  it "gives the block's value and exact figures, as a Hash and as a line", :linux do
    value, figures, line, empty = answer_of(<<~RUBY)
      #{work}
      GC.disable
      trace = Array.new(3) { Pf2c.trace { work(50) || :done } }.last
      answer [trace.value, trace.to_h, trace.to_s, Pf2c.trace {}.to_h.values_at(:objects, :malloc_calls, :io_calls)]
    RUBY
    expect(value).to eq("done")
    # Ruby 3.3 enters the collector for a moment whenever it needs a page, even while that is disabled.
    expect(figures).to match(objects: 50, objects_by_class: { Point: 50 }, gc_count: 0, gc_ms: be < 1, io_calls: 50,
                             io_bytes: 150, malloc_calls: be_between(50, 60), malloc_bytes: be >= 5000,
                             io_ms: be_between(0.001, figures[:wall_ms]), cpu_ms: be > 0, wall_ms: be > 0)
    expect(line).to match(/\Awall_ms=[\d.]+ cpu_ms=[\d.]+ objects=50 gc_count=0 .* io_bytes=150 io_ms=[\d.]+\z/)
    expect(empty).to eq([0, 0, 0])
  end

  it "tells collections, CPU time and waiting apart, and names classes that have moved or died", :any_jit do
    figures = answer_of(<<~RUBY)
      GC.disable
      trace = Pf2c.trace do
        3.times { Class.new.new }
        GC.start
        GC.compact
        burn(10)
        sleep 0.03
      end
      answer trace.to_h
    RUBY
    expect(figures).to include(gc_count: be >= 2, gc_ms: be > 0, cpu_ms: be_between(10, figures[:wall_ms] - 29))
    expect(figures[:objects_by_class]).to include("(anonymous class)": 3)
  end

  [{}, { "RUBY_MN_THREADS" => "1" }].each do |env|
    it "keeps threads and nested traces apart#{" under M:N" if env.any?}", :linux, :any_jit do
      traces = answer_of(<<~RUBY, env:)
        #{work}
        threads = (1..4).map do |number|
          Thread.new do
            outer = Pf2c.trace { work(5) { sleep 0.001 } || Pf2c.trace { work(10 * number) { Thread.pass } } }
            [counts(outer), counts(outer.value)]
          end
        end
        answer threads.map(&:value)
      RUBY
      expect(traces).to eq([10, 20, 30, 40].map { |inner| [inner + 5, inner].map { [_1, 3 * _1] } })
    end
  end

  it "works beside a recording that starts and stops inside it, and in a child", :linux, :any_jit do
    counts = answer_of(<<~RUBY)
      #{work}
      trace = Pf2c.trace do
        Pf2c.profile(malloc: true, allocations: true, allocation_interval: 1, out: "profile.msgpack") { work(7) }
        Pf2c.trace { work(3) }
      end
      Thread.new { Pf2c.trace { sleep } }.then { wait_until_asleep(_1) }
      child = IO.popen("-") { |pipe| pipe ? Integer(pipe.read) : print(Pf2c.trace { work(2) }.io_bytes) }
      answer [trace.objects_by_class["Point"], counts(trace.value), child]
    RUBY
    expect(counts).to eq([10, [3, 9], 6])
    expect(report("--metric", "objects", "--group-by", "class")).to match(/^\s*7 .* Point$/)
  end

  it "leaves nothing behind after a block that raises, throws or never ends", :linux, :any_jit do
    seen = answer_of(<<~RUBY)
      require #{NativePrograms.leaky.dump}
      real = Leaky.malloc_address
      error = (Pf2c.trace { raise "boom" } rescue $!.message)
      thrown = catch(:out) { Pf2c.trace { throw :out, 5 } }
      Thread.new { Pf2c.trace { sleep } }.tap { wait_until_asleep(_1) }.kill.join
      Thread.new { Fiber.new { Pf2c.trace { Fiber.yield } }.resume }.join
      lingers = Leaky.malloc_address != real
      2.times { GC.start }
      Pf2c.profile {}
      answer [error, thrown, lingers, Leaky.malloc_address == real]
    RUBY
    expect(seen).to eq(["boom", 5, true, true])
  end

  it "never undercounts in silence when a Ractor comes and goes", :any_jit do
    during, after = answer_of(<<~RUBY)
      #{work}
      Warning[:experimental] = false
      during = Pf2c.trace do
        Thread.new { Ractor.new { 100.times { Point.new } }.then { _1.respond_to?(:value) ? _1.value : _1.take } }.join
        Thread.pass until Ractor.count == 1
        3.times { GC.start }
        work(5)
      end
      answer [during, Pf2c.trace { work(6) }].map { _1.objects_by_class&.fetch("Point") }
    RUBY
    expect(during).to eq(5).or be_nil
    expect(after).to eq(6)
  end

  it "gives no count of objects, rather than hang, when a recursion that makes them overflows" do
    counts = answer_of(<<~RUBY)
      #{work}
      # A collection that starts inside an overflow crashes Ruby by itself. Ruby 3.4 enables the GC there before it makes
      # the error, so the heap needs room for one.
      $page_keepers = Array.new(50_000) { SystemStackError.new }.each_slice(50).map(&:first)
      GC.start
      GC.disable
      nested = 5000.times.reduce([]) { |inner, _| [inner] }
      outer = Pf2c.trace do
        Fiber.new { begin; abort nested.inspect; rescue SystemStackError; end }.resume
        Pf2c.trace { work(7) }
      end
      answer [outer.objects, outer.value.objects_by_class["Point"]]
    RUBY
    expect(counts).to eq [nil, 7]
  end

  it "adds a forked child's CPU time to what came before, and may be left twice", :any_jit do
    cpu_ms, wall_ms, values = answer_of(<<~RUBY)
      $VERBOSE = nil
      require "continuation"
      values = []
      values << Pf2c.trace { callcc { $again = _1; 1 } }.value
      $again.call(2) if values.size == 1
      trace = Pf2c.trace { burn(20); fork || (burn(10); nil) }
      trace.value ? Process.wait(trace.value) : answer([trace.cpu_ms, trace.wall_ms, values])
    RUBY
    expect(cpu_ms).to be_between(29, wall_ms + 1)
    expect(values).to eq [1, 2]
  end

  it "needs a block", :any_jit do
    expect { Pf2c.trace }.to raise_error(ArgumentError, "Pf2c.trace needs a block")
  end
end
