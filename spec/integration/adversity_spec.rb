# frozen_string_literal: true

RSpec.describe "a recording that the system lets down", :aggregate_failures, :programs, :tmpdir do
  [1, 9].product(%i[cpu wall]).each do |interval_ms, time_mode|
    it "counts #{time_mode} time as lost while timers run out, at #{interval_ms} ms", :any_jit, :timers do
      value, spent, total = answer_of(<<~RUBY)
        def untimed = (burn(100); "done")
        def timed = burn(150)
        limits = Process.getrlimit(:SIGPENDING)
        Pf2c.start(**#{{ out: "profile.msgpack", interval_ms:, time_mode: }})
        began = cpu_ms
        Process.setrlimit(:SIGPENDING, 0, limits.last)
        value, spent = Thread.new { [untimed, cpu_ms] }.value
        Process.setrlimit(:SIGPENDING, *limits)
        total = spent + Thread.new { timed; cpu_ms }.value + cpu_ms - began
        Pf2c.stop
        answer [value, spent, total]
      RUBY
      expect(value).to eq "done"
      expect(stats[:notices]).to include(/refused a timer/)
      expect(stats[:lost]).to match(no_stack: be > 0.9 * spent)
      expect(stacks.ms("[lost]")).to be_within(1).of(stats[:lost_ms])
      expect(stats[:cpu_ms]).to be_within(10).percent_of(total)
      expect(stacks.ms("Object#timed")).to be > 100
    end
  end

  def answer_on_bad_disk(source) = answer_of(source, env: NativePrograms.bad_disk)

  let(:living) { <<~RUBY }
    def while_hung = burn(150)
    def in_child = burn(150)
    def live
      while_hung
      GC.start
      GC.compact
      Thread.new { Pf2c.label(disk: :hung) { Pf2c.mark(:stuck) { 100_000.times { [_1] } } } }.join
      Process.wait2(fork { Pf2c.profile(out: "child.msgpack") { in_child } }).last.success?
    end
    Pf2c.start(out: "profile.msgpack", interval_ms: 1, flush_s: 0.05, children: false)
    sleep 0.01 until File.size?("profile.msgpack")
  RUBY

  it "says beside the markers that some are missing, when more come than a hung disk leaves room for", :once do
    answer_of(<<~RUBY, env: NativePrograms.bad_disk)
      Pf2c.start(out: "profile.msgpack", flush_s: 0.05)
      with_disk(:hung) { 30_000.times { |id| Pf2c.mark("query", sql: "\#{id} " * 300) } }
      Pf2c.stop
    RUBY
    expect(report("--markers")).to include("query", "some are missing")
  end

  it "keeps more marks than its tables hold while its own thread is held up", :once do
    answer_of(<<~RUBY, env: NativePrograms.bad_disk)
      Pf2c.start(out: "profile.msgpack", flush_s: 0.05)
      with_disk(:hung) { 100_000.times { Pf2c.mark("query") {} } }
      Pf2c.stop
    RUBY
    expect(report("--markers")).to include("100,000")
    expect(stats).to include(notices: [])
  end

  it "lets the program work, collect and fork while the disk hangs, and loses nothing once it answers" do
    expect(answer_on_bad_disk("#{living}answer with_disk(:hung) { live }; Pf2c.stop")).to be true
    expect([stacks.ms("while_hung"), stacks("child.msgpack").ms("in_child")]).to all(be > 100)
    expect(Timeline.of_file.names(disk: "hung")).to eq %w[stuck]
    expect(stats).to include(lost_ms: 0, notices: [])
  end

  it "gives up on a hung disk at stop, can record again, and completes the file when the disk answers", :once do
    outcome = answer_on_bad_disk(<<~RUBY)
      #{living}
      def afterwards = burn(150)
      with_disk(:hung) do
        has_lived = live
        Pf2c.stop
      rescue Pf2c::WriteError => e
        answer [has_lived, e.message]
        e.profile.write("rescued.msgpack")
        Pf2c.start(out: "next.msgpack", interval_ms: 1)
      end
      afterwards
      sleep 0.01 until Pf2c::Profile.load("profile.msgpack").top(limit: nil).any? { _1.name == "Object#while_hung" }
      Pf2c.stop
    RUBY
    expect(outcome).to eq [true, "cannot write #{File.expand_path("profile.msgpack")}: the disk does not answer"]
    expect([stacks.ms("while_hung"), stacks("next.msgpack").ms("afterwards")]).to all(be > 100)
    expect(stacks("rescued.msgpack").ms("while_hung")).to eq stacks.ms("while_hung")
    expect(stats("rescued.msgpack")).to include(lost_ms: 0, notices: [])
    expect(stacks("next.msgpack").frames).not_to include("Object#while_hung")
    expect(stacks.frames).not_to include("Object#afterwards")
  end

  it "lets a timeout or a trap handler end the wait for a hung disk, and keeps the spool", :once do
    outcome = answer_on_bad_disk(<<~RUBY)
      require "timeout"
      def stop_within(out, spool = "\#{out}.\#{$$}.msgpack")
        Pf2c.start(out:, flush_s: 0.05)
        with_disk(:hung, spool) do
          started = now_ms
          yield
        rescue Timeout::Error, SystemExit => e
          [e.class.name, now_ms - started < 15_000, File.exist?(spool), Pf2c.running?]
        end
      end
      trap("USR1") { exit }
      signal = -> { Thread.new { sleep 0.01 while Pf2c.running?; Process.kill("USR1", $$) } }
      answer [stop_within("a.txt") { Timeout.timeout(0.5) { Pf2c.stop } }, stop_within("b.txt") { signal.call; Pf2c.stop }]
    RUBY
    expect(outcome).to eq(%w[Timeout::Error SystemExit].map { [_1, true, true, false] })
  end

  it "holds bounded memory while the disk stays full, says what it lost, and goes on", :once, :resident_size do
    early_mb, late_mb = answer_on_bad_disk(<<~RUBY)
      def resident_mb = File.read("/proc/self/status")[/VmRSS:\\s*(\\d+)/, 1].to_i / 1024
      def flood(megabytes) = (megabytes * 1000).times { Pf2c.mark(:flood, text: "\#{$count += 1}".ljust(1000)) }
      def while_full = burn(150)
      def recovered = burn(150)
      $count = 0
      Pf2c.start(out: "profile.msgpack", interval_ms: 1, flush_s: 0.05)
      with_disk(:full) do
        sizes = [60, 200].map { |megabytes| megabytes.times { flood(1); sleep 0.002 }; resident_mb }
        while_full
        answer sizes
      end
      # The first write is the backlog. By the second the tables have room again.
      2.times { size = File.size("profile.msgpack"); (burn(5); sleep 0.05) while File.size("profile.msgpack") == size }
      recovered
      Pf2c.stop
    RUBY
    # Without a bound it would grow by 200 MB.
    expect(late_mb - early_mb).to be < 70
    expect(stats[:lost]).to include(backlog_full: be > 100)
    expect(stats[:notices]).to match [/Marks .* missing/]
    expect(stacks.ms("[lost]")).to be_within(1).of(stats[:lost_ms])
    expect(%w[flood while_full recovered].map { stacks.ms("Object##{_1}") }).to match [be_positive, 0, be > 100]
  end
end
