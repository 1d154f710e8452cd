# frozen_string_literal: true

RSpec.describe "another library's handler for faults", :any_jit, :programs, :rubygems, :tmpdir do
  # The source calls `install`. Returns how many faults the handler saw.
  def faults_in(source, *flags, env: {})
    NativePrograms.build("fault_counter", "counter.so")
    answer_of(<<~RUBY, "-W0", *flags, env:)
      require "fiddle"
      LIBRARY = Fiddle.dlopen("./counter.so")
      def counter(name) = Fiddle::Function.new(LIBRARY["fault_counter_\#{name}"], [], Fiddle::TYPE_INT).call
      def install = counter(:install)
      #{source}
      Pf2c.stop
      answer counter(:count)
    RUBY
  end

  it "sees none while the VM moves environments to the heap" do
    expect(faults_in(<<~RUBY)).to eq 0
      def escape = [1].each { [2].each { [3].each { proc {} } } }
      Pf2c.start(out: "profile.msgpack", interval_ms: 0.1)
      install
      least = cpu_ms + 200
      (20_000.times { escape }) until (cpu_ms > least && Pf2c.snapshot.stats[:failed_walks] >= 3) || cpu_ms > 5000
    RUBY
    expect(stacks.ms("Object#escape")).to be > 0.5 * stats[:cpu_ms]
  end

  it "costs no names, and no trigger of the job that would spoil compiled code", :linux, :layout, :yjit do
    expect(faults_in(<<~RUBY, "--yjit")).to eq 0
      def later = (deadline = cpu_ms + 600; ("ab" * 20_000).tr("a", "b") while cpu_ms < deadline)
      Pf2c.start(out: "profile.msgpack", interval_ms: 1, flush_s: 0.1)
      install
      later
    RUBY
    expect(stats[:job_drains]).to eq 0
    expect(stacks.ms("Object#later;String#tr") + stacks.ms("Object#later;String#*")).to be > 400
  end

  it "sees none while the first Ractor is being made", :yjit do
    expect(faults_in(<<~RUBY, "--yjit")).to eq 0
      # Ruby 3.4 and later call this between the switch to the VM's lock and the start of the Ractor's thread.
      def Ractor._activated = (deadline = cpu_ms + 200; ("ab" * 20_000).tr("a", "b") while cpu_ms < deadline)
      Pf2c.start(out: "profile.msgpack", interval_ms: 1, flush_s: 0.05)
      install
      ractor, line = Ractor.new { Ractor.new {}.inspect }, __LINE__
      abort ractor.inspect unless ractor.inspect.include?("\#{__FILE__}:\#{line}")
      ractor.respond_to?(:value) ? ractor.value : ractor.take
    RUBY
  end

  it "sees none of the one that tells of a Ractor which ended before the recording", :yjit do
    expect(faults_in(<<~RUBY, "--yjit")).to eq 0
      Ractor.new {}.then { _1.respond_to?(:value) ? _1.value : _1.take }
      Thread.pass until Ractor.count == 1
      Pf2c.start(out: "profile.msgpack", interval_ms: 1)
      Thread.pass until File.size?("profile.msgpack")
      install
      burn(400)
    RUBY
    expect(stacks.ms("Object#burn")).to be > 350
    expect(stacks.frames.grep(/unnamed/)).to be_empty
  end

  it "sees none of that one either if it is installed before the profiler's thread gets a core", :linux, :yjit do
    NativePrograms.build("late_threads", "late_threads.so")
    env = { "LD_PRELOAD" => [*ENV.fetch("LD_PRELOAD", nil), File.expand_path("late_threads.so")].join(" ") }
    expect(faults_in(<<~RUBY, "--yjit", env:)).to eq 0
      exit!(Process.wait2($child).last.success?) if ($child = fork)
      Ractor.new {}.then { _1.respond_to?(:value) ? _1.value : _1.take }
      Thread.pass until Ractor.count == 1
      Pf2c.start(out: "profile.msgpack", interval_ms: 1)
      install
      burn(400)
    RUBY
    expect(stacks.frames.grep(/unnamed/)).to be_empty
  end
end
