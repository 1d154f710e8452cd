# frozen_string_literal: true

require_relative "../../lib/pf2c/attach/connection"

# What a client's recording, which starts and stops without the GVL, does to the program and finds out about it.
RSpec.describe "a recording from outside", :programs, :tmpdir do
  # The program runs until its input ends. Gives what it printed after its first line.
  def listening(source, env: {})
    program = program_file("require 'pf2c/listen'; $stdout.sync = true\n#{source}", env)
    command = [env, RbConfig.ruby, "-w", "-I#{Programs::ROOT}/lib", program]
    output = IO.popen(command, "r+", err: %i[child out]) do |pipe|
      expect(pipe.gets).to eq "ready\n"
      yield pipe
      pipe.close_write
      pipe.read
    rescue Exception # rubocop:disable Lint/RescueException
      Process.kill(:KILL, pipe.pid)
      raise
    end
    expect(Process.last_status).to be_success, output
    output
  end

  def recorded(pipe, **options)
    Pf2c.const_get(:Attach)::Connection.open(pipe.pid) do |connection|
      connection.start(Pf2c.const_get(:Options).resolve(options))
      yield
      File.binwrite("profile.msgpack", connection.finish)
    end
    Pf2c::Profile.load("profile.msgpack")
  end

  def ask(pipe, code) = pipe.puts(code).then { pipe.gets.chomp }

  let(:evaluator) { "puts 'ready'; while (code = $stdin.gets) do p eval(code) end" }

  it "is not seen by the program, whose own recording takes its place for a while" do
    listening("def first = burn(40); def second = burn(40)\n#{evaluator}") do |pipe|
      profile = recorded(pipe, interval_ms: 1) do
        expect(ask(pipe, "first; [Pf2c.running?, Thread.list.size, (Pf2c.stop rescue $!.class)]"))
          .to eq "[false, 1, Pf2c::Error]"
        ask(pipe, "Pf2c.profile(interval_ms: 1, out: 'own.msgpack') { second } && nil")
      end
      expect(%w[#first #second].map { Programs::Stacks.of(profile).ms(_1) }).to all(be > 20)
      expect(%w[#first #second].map { stacks("own.msgpack").ms(_1) }).to match [0, be > 20]
    end
  end

  it "has the names and labels of threads that sleep throughout" do
    listening(<<~RUBY) do |pipe|
      def nap = sleep
      Thread.new { Pf2c.label(job: "nightly") { nap } }
      sleep 0.001 until Thread.list.last.stop?
      Thread.list.last.name = "napper"
      #{evaluator}
    RUBY
      recorded(pipe, time_mode: :wall) { sleep 0.1 }
      expect(report("--label", "job=nightly", "--thread", "napper", "--format", "collapsed")).to match(/\bnap;/)
    end
  end

  it "finds what stays alive, and takes its hook on new objects out afterwards", :layout, :once do
    hooks = "TracePoint.stat.values.first.first"
    listening("def leak = ($kept = Array.new(20_000) { +'kept' })\n#{evaluator}") do |pipe|
      before = ask(pipe, hooks)
      recorded(pipe, retained: true, allocation_interval: 10) do
        expect(ask(pipe, "sleep 0.001; leak; GC.start; #{hooks}")).not_to eq before
      end
      rows = Programs::Stacks.parse(report("--metric", "retained-objects", "--format", "collapsed"))
      expect(rows.ms("#leak") * 1000).to be_within(4000).of(20_000)
      expect(ask(pipe, "sleep 0.001; #{hooks}")).to eq before
    end
  end

  it "counts the bytes of malloc", :linux do
    listening("def leak = ($kept = Array.new(20) { 'x' * 1_000_000 })\n#{evaluator}") do |pipe|
      recorded(pipe, malloc: true, malloc_interval: 16_384) { ask(pipe, "sleep 0.001; leak; nil") }
      rows = Programs::Stacks.parse(report("--metric", "malloc-bytes", "--format", "collapsed"))
      expect(rows.ms("leak;") * 1000).to be_within(500_000).of(20_000_000)
    end
  end

  { "threads" => {}, "M:N threads" => { "RUBY_MN_THREADS" => "1" } }.each do |kind, env|
    it "comes and goes beside #{kind}, forks, compaction, traps and the program's own recordings" do
      random = Random.new(16)
      output = listening("load #{File.join(Programs::ROOT, "spec/fixtures/restless.rb").dump}", env:) do |pipe|
        Integer(ENV.fetch("ROUNDS", 12)).times do
          options = { time_mode: %i[cpu wall].sample(random:), interval_ms: [0.2, 1, 9].sample(random:),
                      engine: %i[auto auto portable].sample(random:), allocations: random.rand < 0.3 }
          options.merge!(malloc: true, io: true) if Programs.linux? && random.rand < 0.3
          recorded(pipe, **options) { sleep random.rand(0.03) }
        end
      end
      expect(output).to eq "done\n"
    end
  end
end
