# frozen_string_literal: true

# spec/platforms/newer-ruby runs these on a build without the private structures. Any other build is told at load.
RSpec.describe "a Ruby that pf2c does not know", :any_jit, :linux, :programs, :tmpdir do
  def preloading(fixture)
    return {} if Pf2c.const_get(:UnknownRuby).running?

    skip "a static Ruby cannot be made to pass for another" unless RbConfig::CONFIG["ENABLE_SHARED"] == "yes"
    NativePrograms.build(fixture, "other.so")
    { "LD_PRELOAD" => [*ENV.fetch("LD_PRELOAD", nil), File.expand_path("other.so")].join(" ") }
  end

  def answer_on_unknown(source, *flags) = answer_of(source, *flags, env: preloading("development_build"))

  { "development_build" => "is a development build", "other_frames" => "fails the probe" }.each do |fixture, words|
    it "is recorded, with a notice, and refuses by name what needs more, if it #{words}", :aggregate_failures do
      refusals = answer_of(<<~RUBY, env: preloading(fixture))
        calls = [-> { Pf2c.start(retained: true) }, -> { Pf2c.start(heap_signal: "USR2") }, -> { Pf2c.dump_heap("heap") }]
        answer calls.map { _1.call rescue $!.message }
        Pf2c.profile(out: "profile.msgpack", interval_ms: 1) { burn(50); GC.start }
      RUBY
      expect(refusals).to match(%w[retained heap_signal Pf2c.dump_heap].map { /\A#{_1} needs .* does not know .*\z/ })
      expect(Dir["heap*"]).to be_empty
      expect(stacks.ms("Object#burn")).to be > 25
      expect(report).to include("public API")
      expect(tracks.sum { _1["markers"]["length"] }).to be_positive
    end
  end

  it "charges a convoy to the holder that began it, and not to the waiters that pass the lock on" do
    answer_on_unknown(<<~RUBY, "-r#{Programs::ROOT}/spec/fixtures/contention.rb")
      Pf2c.profile(out: "profile.msgpack", time_mode: :wall) { contend("mutex", Mutex.new).join }
    RUBY
    expect(Programs::Stacks.parse(report("-f", "collapsed", "-m", "lock-delay")).ms("Object#upload")).to be > 180
  end

  it "has the labels that are open at the start, of the fiber that each thread is in" do
    answer_on_unknown(<<~RUBY)
      gate = Queue.new
      def inherited(gate) = gate.pop
      def returned(gate) = gate.pop
      threads = [Pf2c.label(job: "outer") { Thread.new { inherited(gate) } },
                 Thread.new { Pf2c.label(job: "own") { Fiber.new { Pf2c.label(job: "left") { Fiber.yield } }.resume; returned(gate) } }]
      Thread.pass until gate.num_waiting == 2
      Pf2c.profile(out: "profile.msgpack", time_mode: :wall) { sleep 0.05 }
      gate.close
      threads.each(&:join)
    RUBY
    timeline = Timeline.of_file
    expect(%w[outer own].map { timeline.stacks(job: _1)[/inherited|returned/] }).to eq %w[inherited returned]
    expect(stacks.ms("Object#returned")).to be > 40
  end

  it "names the classes of threads that sleep through several flushes" do
    answer_on_unknown('Pf2c.profile(out: "profile.msgpack", time_mode: :wall, flush_s: 0.1) { sleep 0.5 }')
    expect(stacks.frames.grep(/sleep/)).to eq ["Kernel#sleep"]
  end

  it "names frames when each name sets a collection off, and keeps them alive only until they are drained" do
    alive = answer_on_unknown(<<~RUBY)
      class Doomed; end
      module Role; def perform = burn(5); end
      Pf2c.start(out: "profile.msgpack", interval_ms: 1)
      Thread.new { 20.times { Doomed.new.extend(Role).then { |it| def it.run = perform; it.run } } }.join
      sampler = Pf2c.const_get(:Native)::Sampler
      GC.stress = 1
      sampler.snapshot
      GC.stress = false
      GC.start
      answer ObjectSpace.each_object(Doomed).count
      Pf2c.stop
    RUBY
    expect(alive).to be <= 3
    expect(stacks.ms("Role#perform")).to be > 50
  end

  it "records the main Ractor only" do
    answer_on_unknown(<<~RUBY, "-W0")
      def elsewhere = Pf2c.label(job: "other") { 100_000.times { "n\#{_1}" } }
      Pf2c.profile(out: "profile.msgpack", interval_ms: 1, allocations: true) do
        Array.new(2) { Ractor.new { elsewhere } }.tap { burn(50) }.each { _1.respond_to?(:value) ? _1.value : _1.take }
      end
    RUBY
    expect(stacks.frames.grep(/Object#(burn|elsewhere)/)).to eq ["Object#burn"]
  end

  it "notices a Ractor that starts in any request of a busy service, on a Ruby that cannot sample beside one" do
    skip "only Ruby 3.4 cannot" unless RUBY_VERSION.start_with?("3.4")
    notices = answer_on_unknown(<<~RUBY, "-W0")
      app = Pf2c::Middleware.new(->(_env) { [200, {}, []] })
      serve = -> { 200.times { app.call({ "REQUEST_METHOD" => "GET", "PATH_INFO" => "/" }) } }
      GC.disable # a collection would put the hook in too
      Pf2c.start(allocations: true)
      serve.call
      ractor = Ractor.new { Ractor.receive }
      serve.call
      ractor.send(1).take
      answer Pf2c.stop.stats[:notices]
    RUBY
    expect(notices).to include(/cannot sample objects safely/)
  end

  # A hook that asked for a method's name would wait for the VM's lock, and now and then deadlock with the collection.
  it "follows no lock, and does not hang, while another Ractor collects garbage" do
    answer_on_unknown(<<~RUBY, "-W0")
      Pf2c.profile(out: "profile.msgpack", time_mode: :wall, flush_s: 0.01) do
        lock, stop = Mutex.new, Time.now + 0.5
        other = Ractor.new(stop) { |time| GC.start until Time.now > time }
        Array.new(3) { Thread.new { lock.synchronize { Thread.pass } until Time.now > stop } }.each(&:join)
        other.respond_to?(:value) ? other.value : other.take
        Array.new(2) { Thread.new { lock.synchronize { sleep 0.05 } } }.each(&:join)
      end
    RUBY
    expect(stacks.ms("Kernel#sleep")).to be > 50
    expect(Pf2c::Profile.load("profile.msgpack").top(metric: :lock_delay, limit: nil).map(&:name))
      .not_to include("Kernel#sleep")
  end

  it "shows no fault to the handlers of other libraries, the first or the second, and keeps its stacks", :rubygems do
    NativePrograms.build("fault_counter", "first.so")
    FileUtils.cp("first.so", "second.so")
    faults = answer_on_unknown(<<~RUBY, "-W0")
      require "fiddle"
      LIBRARIES = %w[./first.so ./second.so].map { Fiddle.dlopen(_1) }
      def counter(library, name) = Fiddle::Function.new(library["fault_counter_\#{name}"], [], Fiddle::TYPE_INT).call
      def escape(deadline = cpu_ms + 150) = (1000.times { [1].each { [2].each { proc {} } } } until cpu_ms > deadline)
      def after_first = (counter(LIBRARIES[0], :install); escape)
      def after_second = (counter(LIBRARIES[1], :install); escape)
      Pf2c.profile(out: "profile.msgpack", interval_ms: 0.1) { after_first; after_second }
      answer LIBRARIES.map { counter(_1, :count) }
    RUBY
    expect(faults).to eq [0, 0]
    expect(%w[first second].map { stacks.ms("Object#after_#{_1}") }).to all(be > 50)
  end
end
