# frozen_string_literal: true

RSpec.describe Pf2c, :programs, :tmpdir do
  before(:all) { require Programs::WORK }

  after { described_class.stop if described_class.running? }

  def first_part = burn(40)

  def second_part = burn(40)

  def names(profile) = Programs::Stacks.of(profile).frames.grep(/_part/).map { _1[/\w+_part/] }

  it "runs one recording at a time" do
    expect { described_class.stop }.to raise_error(Pf2c::Error, /not running/)
    expect { described_class.snapshot }.to raise_error(Pf2c::Error, /not running/)
    expect { described_class.start }.to change(described_class, :running?).to(true)
    expect { described_class.start }.to raise_error(Pf2c::Error, /already running/)
    expect(described_class.stop).to be_a(Pf2c::Profile)
  end

  it "gives the profile so far, and goes on" do
    before = cpu_ms
    described_class.start(interval_ms: 1)
    first_part
    snapshot = described_class.snapshot
    second_part
    whole = described_class.stop
    spent = cpu_ms - before
    expect([names(snapshot), names(whole).sort]).to eq [%w[first_part], %w[first_part second_part]]
    expect(stats_of(whole)).to include(cpu_ms: be_between(70, spent + 10), memory_bytes: be_positive, notices: [])
  end

  it "adds to a stream that out is a link to", :once do
    File.open("log", "a") do |log|
      log.syswrite("mine")
      File.symlink("/dev/fd/#{log.fileno}", "link.msgpack")
      described_class.profile(out: "link.msgpack") { nil }
    end
    expect(File.binread("log")).to match(/\Amine./mn)
  end

  it "puts its labels on every sample" do
    described_class.profile(out: "profile.msgpack", labels: { region: "north" }, interval_ms: 1) { first_part }
    expect(report("--format", "collapsed", "--label", "region=north"))
      .to eq(report("--format", "collapsed")).and include("first_part")
  end

  describe ".profile" do
    it "writes Firefox JSON unless the name or the format says otherwise" do
      io = StringIO.new
      [{ out: io }, { out: "a.out" }, { out: "b.msgpack.gz" }, { out: "c.out", format: :msgpack }].each do |options|
        described_class.profile(interval_ms: 1, **options) { first_part }
      end
      expect([io.string, File.read("a.out")].map { JSON.parse(_1) }).to all(include("threads"))
      expect(File.binread("b.msgpack.gz", 2)).to eq "\x1F\x8B".b
      expect(%w[b.msgpack.gz c.out].map { names(Pf2c::Profile.load(_1)) }).to all(eq(%w[first_part]))
    end

    it "saves when the block raises, and the block's error comes first" do
      expect { described_class.profile(out: "profile.msgpack") { first_part or raise "mine" } }.to raise_error("mine")
      expect(stacks.ms("first_part")).to be_positive
      expect { described_class.profile(out: "/dev/full") { raise "mine" } }.to raise_error("mine")
      expect(described_class).not_to be_running
    end

    it "stops and saves when its thread is interrupted at any point" do
      20.times do |number|
        thread = Thread.new { described_class.profile(out: "#{number}.json") { number.odd? && sleep } }
        thread.report_on_exception = false
        Thread.pass until described_class.running? || !thread.alive?
        thread.kill.join
      end
      expect(described_class).not_to be_running
      # One that was killed while it wrote has left its spool.
      expect(Dir.children(".").map { _1.sub(/\.\d+\.msgpack\z/, "") }.uniq)
        .to match_array(Array.new(20) { "#{_1}.json" })
    end

    it "may outlast the block of another thread, whose recording it is a window on" do
      gate = Queue.new
      first = Thread.new { described_class.profile(interval_ms: 1) { gate.pop } }
      wait_until_asleep(first) until described_class.running?
      second = described_class.profile { first_part || (gate.close && first.join) }
      expect([names(second), stats_of(second)[:notices]]).to match [%w[first_part], [/cut short/]]
    end

    it "is a window on a recording that is running" do
      described_class.start(interval_ms: 1)
      first_part
      burn(10)
      window = described_class.profile(out: "window.msgpack") { second_part }
      expect([window, Pf2c::Profile.load("window.msgpack")].map { names(_1) }).to all(eq(%w[second_part]))
      expect(names(described_class.stop)).to contain_exactly("first_part", "second_part")
    end
  end

  describe "a bad output", :any_ruby do
    it "is refused before the work starts" do
      { "missing/a.json" => /No such file/, "." => /Is a directory/, "#{"a" * 300}.msgpack" => /too long/,
        IO.pipe.each(&:close).last => /closed/, IO.pipe.first => /not opened for writing/,
        StringIO.new(+"", "r") => /not opened for writing/ }
        .each do |out, cause|
        expect { described_class.profile(out:) { raise "the work started" } }.to raise_error(Pf2c::Error, cause)
      end
      expect(Dir.children(".")).to be_empty
    end

    it "that fails later is told at stop, with the profile" do
      io = StringIO.new
      [["/dev/full", /No space left/], [io, /not opened/]].each do |out, cause|
        described_class.start(out:, interval_ms: 1)
        first_part
        io.close if out == io
        expect { described_class.stop }.to raise_error(Pf2c::WriteError, cause) do |error|
          expect(names(error.profile)).to eq %w[first_part]
        end
      end
    end

    it "that fills up during the recording neither kills the program nor loses samples" do
      found = answer_of(<<~RUBY)
        require "json"
        Process.setrlimit(:FSIZE, 600)
        Pf2c.start(out: "profile.msgpack", interval_ms: 1, flush_s: 0.1)
        burn(400)
        begin
          Pf2c.stop
        rescue Pf2c::WriteError => e
          answer [e.message, e.profile.stats[:cpu_ms]]
        end
      RUBY
      expect(found).to match [/cannot write .*profile.msgpack: /, be > 370]
    end
  end

  it "can be started and stopped for ever, and leaves the process as it was", :resident_size do
    before, after = answer_of(<<~RUBY)
      sleeper = Thread.new { loop { sleep } }
      def cycle(rounds) = rounds.times { Pf2c.profile(interval_ms: _1.even? ? 1 : 9, time_mode: :wall) { spin(3000) } }
      state = lambda do
        sleeper.wakeup
        wait_until_asleep(sleeper)
        GC.start
        signals = Dir["/proc/self/task/{\#{$$},\#{sleeper.native_thread_id}}/status"].map { File.read(_1).scan(/^Sig(?:Blk|Cgt|Ign).*/) }
        [Dir.children("/proc/self/fd").size, timer_count, signals, File.read("/proc/self/statm").split[1].to_i * 4]
      end
      wait_until_asleep(sleeper)
      before = state.call
      cycle(100)
      before[-1] = state.call.last
      cycle(500)
      answer [before, state.call]
    RUBY
    expect(after[0..2]).to eq before[0..2]
    expect(after.last - before.last).to be < 4000
  end

  it "can be started and stopped from racing threads and from a trap handler" do
    starts, stops = answer_of(<<~RUBY)
      counts = [Queue.new, Queue.new]
      toggle = lambda do
        (Pf2c.start(interval_ms: 0.2, time_mode: :wall); counts[0] << 1) rescue (raise unless $!.instance_of?(Pf2c::Error))
        Thread.pass
        Pf2c.snapshot.stats rescue (raise unless $!.instance_of?(Pf2c::Error))
        (Pf2c.stop.stats; counts[1] << 1) rescue (raise unless $!.instance_of?(Pf2c::Error))
      end
      trap("USR1") { toggle.call }
      threads = Array.new(4) { Thread.new { 40.times { toggle.call } } }
      20.times { Process.kill("USR1", $$); toggle.call }
      threads.each(&:join)
      answer counts.map(&:size)
    RUBY
    expect(starts).to be_positive.and eq(stops)
  end

  it "activates no gem, and loads nothing of the standard library but rbconfig", :any_jit, :rubygems do
    loaded = run_ruby(<<~RUBY, "--disable-gems")
      before = $LOADED_FEATURES.dup
      require "pf2c"
      %w[a.json a.html a.txt a.pb.gz].each { Pf2c.profile(out: _1) { burn(10) }.top }
      puts ($LOADED_FEATURES - before).grep_v(%r{/pf2c[/.]|/enc/}).map { File.basename(_1) }
    RUBY
    expect(loaded).to have_attributes(output: /\A(rbconfig.rb)?\s*\z/, errors: "")
  end
end
