# frozen_string_literal: true

RSpec.describe "telling garbage from what is live", :any_jit, :programs, :tmpdir do
  let(:methods) { <<~RUBY }
    KEPT = []
    def leak = KEPT << ("x" * 1_000_000)
    def batch = Array.new(10) { "y" * 300_000 }
    def text = (["y" * 300_000] * 10).join.upcase
    def start(**) = Pf2c.start(retained: true, malloc: true, malloc_interval: 4096, out: "profile.msgpack", **)
    def await(metric, name)
      sleep 0.02 until Pf2c::Profile.load("profile.msgpack").top(metric:, limit: nil).any? { _1.name == name }
    rescue Pf2c::Error
      retry # the first chunk is not there yet
    end
  RUBY

  # Collapsed stacks, whose `ms` is then in thousands.
  def weights(metric, path = "profile.msgpack")
    text = run(*Programs::COMMAND, "report", "--format", "collapsed", "--metric", metric, path).output
    Programs::Stacks.new(text.lines(chomp: true).map { |line| [line[/.*(?= )/], Integer(line[/\d+\z/])] })
  end

  def megabytes(...) = weights("live-bytes", ...).then { |live| kinds.map { (live.ms(_1) / 1000).round } }

  def kinds = ["#leak", "#batch", "#text", "[not yet collected]"]

  { "the exit" => "", "a stop" => "Pf2c.stop" }.each do |name, ending|
    it "frees the last batches at #{name}", :linux, :layout, any_jit: false do
      answer_of("#{methods}; start; text; 3.times { leak }; 40.times { batch }; #{ending}")
      expect(megabytes).to eq [3, 0, 0, 0]
    end
  end

  it "frees them at the exit beside a thread, and spares the exception that ends the program", :linux, :layout,
     any_jit: false do
    result = run_ruby(<<~RUBY, "-rpf2c")
      #{methods}
      at_exit { GC.start; print $!.message }
      start
      Thread.new { sleep }
      40.times { batch }
      raise "the " + "end"
    RUBY
    expect([result.output, result.status.exitstatus, megabytes]).to eq ["the end", 1, [0, 0, 0, 0]]
  end

  it "puts on one line what a killed process had yet to collect, in every report and copy", :linux, :once, :layout do
    run_ruby(<<~RUBY, "-rpf2c", "--disable-yjit")
      #{methods}
      start(flush_s: 0.05)
      GC.disable
      Thread.new { 2.times { leak; batch } }.join
      GC.start
      Pf2c.label(route: "/late") { batch; text }
      def last = "z" * 100_000
      last
      await("malloc-bytes", "Object#last")
      await("live-bytes", "Object#leak")
      Process.kill(:KILL, $$)
    RUBY
    expect(megabytes).to match [2, 0, 0, be >= 9]
    expect(weights("malloc-bytes").then { [_1.ms("#batch"), _1.ms("[not yet")] }).to match [be_within(99).of(9000), 0]
    expect(report("--metric", "live-bytes"))
      .to match(/^[23]\.\d MB still live.*Another \d+\.\d MB had yet to survive.*MB.*\[not yet collected\]/m)
    expect(stats[:totals][:live_bytes]).to be < 4_000_000
    report("--from", "0.0001", "-o", "part.msgpack")
    expect(megabytes("part.msgpack")).to match [2, 0, 0, be >= 9]
  end

  it "goes by the program's own collections, and by none in a file that has none", :once, :layout do
    run_ruby(<<~RUBY, "-rpf2c")
      #{methods}
      start(flush_s: 0.05, malloc: false, allocation_interval: 1)
      def keep = KEPT << Array.new(5000) { [_1] }
      def waste = 5000.times { [_1] }
      GC.disable
      keep; waste
      await("objects", "Object#waste")
      File.binwrite("early.msgpack", File.binread("profile.msgpack"))
      GC.enable
      sleep 0.02
      GC.count.then { |count| "x" * 1_000_000 while GC.count == count }
      await("retained-objects", "Object#keep")
      Process.kill(:KILL, $$)
    RUBY
    expect(weights("retained-objects", "early.msgpack").frames).to eq ["[not yet collected]"]
    expect(weights("retained-objects").then { [_1.ms("#keep"), _1.ms("#waste")] }).to match [be >= 5, be < 0.1]
  end

  it "tells by a later collection what was live at an earlier moment", :linux, :once, :layout do
    seconds = answer_of(<<~RUBY)
      #{methods}
      began = Process.clock_gettime(Process::CLOCK_MONOTONIC)
      start
      GC.disable
      Thread.new { leak; batch; nil }.join
      elapsed = Process.clock_gettime(Process::CLOCK_MONOTONIC) - began
      sleep elapsed + 0.01 # the recording starts a little after `began`
      Pf2c.stop
      answer elapsed
    RUBY
    rows = report("--metric", "live-bytes", "--format", "collapsed", "--no-native", "--to", format("%.4f", seconds))
    expect(rows).to match(/#leak.* 100\d{4}$/).and match(/^\[not yet collected\] [3-9]\d{6}$/)
    expect(rows).not_to match(/#batch.* \d{6,}$/) # a few bytes of the VM's caches may be live there
  end

  it "charges the collector's calls of malloc to no line, and leaves them out of a trace", :linux, :layout do
    calls = answer_of(<<~RUBY, "--disable-yjit")
      def fill(list) = 150_000.times { list[_1] = Object.new }
      list = Array.new(150_000)
      Pf2c.start(malloc: true, malloc_interval: 1, native: false, out: "profile.msgpack")
      fill(list)
      answer Pf2c.trace { GC.start }.malloc_calls
      Pf2c.stop
    RUBY
    expect(weights("malloc-bytes").then { [_1.ms("#fill"), _1.ms("[gc]")] }).to match [be < 20, be > 100]
    expect(calls).to be < 10
  end

  it "charges pf2c's own objects to no line, but those of the blocks that it yields to", :linux, :once, :layout do
    answer_of(<<~RUBY, "--disable-yjit")
      def work = [Object.new]
      Pf2c.start(retained: true, allocation_interval: 1, malloc: true, malloc_interval: 1, out: "profile.msgpack")
      pairs = { id: 1, text: "x" * 2000 }
      1000.times { Pf2c.label(pairs) { Pf2c.mark(:step, pairs) { work } } }
      KEPT = [Pf2c.snapshot, Pf2c.profile {}]
      Pf2c.stop
    RUBY
    objects = weights("objects")
    expect([objects.ms("#work"), objects.ms]).to match [be_within(0.02).of(2), be < 2.1]
    expect(weights("malloc-bytes").then { _1.ms - _1.ms("[gc]") }).to be < 100
  end
end
