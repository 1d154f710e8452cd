# frozen_string_literal: true

RSpec.describe "toggle_signal", :any_jit, :programs, :tmpdir do
  def toggled(source, **variables)
    env = { "PF2C_TOGGLE_SIGNAL" => "USR2", "PF2C_INTERVAL_MS" => "1", **variables.transform_keys(&:to_s) }
    answer_of(<<~RUBY, "-rpf2c/autorun", env:)
      def toggle = Process.kill("USR2", Process.pid)
      %w[idle first second third].each { |name| eval("def \#{name} = burn(20)") }
      #{source}
    RUBY
  end

  def recorded(profile = stacks) = %w[idle first second third].select { profile.ms("##{_1}") > 10 }

  it "starts idle, and adds to the file each time, in a later run too" do
    expect(toggled("idle; answer(Pf2c.running?)")).to be false
    expect(File).not_to exist("profile.msgpack")
    toggled("idle; toggle; first; toggle; idle; toggle; second; toggle; Pf2c.start; idle; Pf2c.stop")
    toggled("toggle; third")
    expect(recorded).to eq %w[first second third]
  end

  it "works in each worker, which begins as its parent was" do
    toggled(<<~RUBY)
      Process.wait(fork { idle; toggle; first })
      toggle
      Process.wait(fork { second; toggle; idle })
    RUBY
    expect(recorded).to eq %w[first second]
  end

  it "leaves workers alone without children", :once do
    expect(toggled("Process.wait(fork { toggle; answer(Pf2c.running?) })", PF2C_CHILDREN: "no")).to be false
  end

  it "keeps the program's traps, from before and after" do
    File.write("early.rb", "$heard = []; trap('USR2') { $heard << :early }")
    heard = toggled(<<~RUBY, RUBYOPT: "-r./early.rb", PF2C_OUT: "profile.msgpack")
      $heard.clear
      early = Signal.trap(:SIGUSR2) { |number| $heard << number }
      toggle; $heard << Pf2c.running?
      trap(12, early)
      toggle; $heard << Pf2c.running?
      %w[DEFAULT IGNORE].each { |command| trap("USR2", command); toggle; $heard << Pf2c.running? }
      answer($heard << trap("USR2", nil))
    RUBY
    expect(heard).to eq [12, true, "early", false, true, false, "IGNORE"]
  end

  it "never raises into the program, and leaves its own recording alone" do
    Dir.mkdir("soon-gone")
    running = toggled(<<~RUBY, PF2C_OUT: "soon-gone/profile.msgpack")
      Dir.rmdir("soon-gone")
      toggle
      seen = [Pf2c.running?]
      Pf2c.profile { toggle; seen << Pf2c.running? }
      Dir.mkdir("soon-gone")
      toggle
      Pf2c.profile { toggle }
      answer(seen << Pf2c.running?)
    RUBY
    expect(running).to eq [false, true, false]
  end

  it "lets through what another thread raises in the program meanwhile", :once do
    expect(toggled(<<~RUBY)).to eq ["mine", true]
      Thread.singleton_class.prepend(Module.new { def list = super.tap { Thread.new { Thread.main.raise("mine") }.join } })
      answer([(toggle rescue $!.message), Pf2c.running?])
    RUBY
  end

  it "starts, and dumps the heap where it would have, after the program has changed its directory", :linux, :once,
     :layout do
    %w[dumps elsewhere].each { Dir.mkdir(_1) }
    expect(toggled(<<~RUBY, PF2C_HEAP_SIGNAL: "URG", PF2C_HEAP_OUT: "dumps/%n.json")).to be true
      Dir.chdir("elsewhere")
      toggle
      Process.kill("URG", $$)
      sleep 0.005 until File.exist?("../dumps/1.json")
      answer(Pf2c.running?)
    RUBY
  end

  it "converts all that it has at each stop" do
    toggled("toggle; first; toggle; toggle; second; toggle", PF2C_OUT: "out.collapsed")
    expect(File.read("out.collapsed")).to include("#first", "#second")
  end

  it "rotates", :once do
    toggled("toggle; first; toggle; idle; toggle; second", PF2C_ROTATE_S: "60")
    expect(recorded(Programs::Stacks.of(Pf2c::Profile.load(*Dir["profiles/*"])))).to eq %w[first second]
  end

  # On an unknown Ruby the samples reach the file only once a thread runs, or the recording stops.
  describe "while C code holds the GVL", :layout do
    # Yields a lambda that sends the signal. Gives whether the program was recording once it could run again.
    def while_stuck(first: "", **variables)
      program = program_file(<<~RUBY)
        require #{NativePrograms.until_file.dump}
        def stuck = UntilFile.spin("spinning", "free")
        def afterwards = burn(20)
        #{first}
        Thread.new { stuck }.join
        afterwards
        puts Pf2c.running?
      RUBY
      env = { "PF2C_TOGGLE_SIGNAL" => "URG", "PF2C_INTERVAL_MS" => "1", "PF2C_FLUSH_S" => "0.02",
              **variables.transform_keys(&:to_s) }
      IO.popen([env, RbConfig.ruby, "-I#{Programs::ROOT}/lib", "-rpf2c/autorun", program]) do |output|
        eventually { File.exist?("spinning") }
        yield -> { Process.kill("URG", output.pid) }
        File.write("free", "")
        output.read == "true\n"
      ensure
        File.write("free", "")
      end
    end

    def profile = Pf2c::Profile.load(*Dir["{*,profiles/*}.msgpack"])

    def await(&check) = eventually { readable_profile&.then(&check) }

    def readable_profile
      profile
    rescue Pf2c::Error, ArgumentError
      nil # it has not been written yet
    end

    def await_samples = await { Programs::Stacks.of(_1).ms("#stuck") > 20 }

    # A file that is still being written grows at every flush.
    def await_stillness
      sizes = -> { Dir["*.msgpack"].sum { File.size(_1) } }
      eventually { sizes.call.then { |before| sleep(0.3) && sizes.call == before } }
    end

    it "starts, and hands the recording over to Ruby afterwards" do
      expect(while_stuck(PF2C_ROTATE_S: "60") { |toggle| toggle.call && await_samples }).to be true
      expect(Programs::Stacks.of(profile).ms("#afterwards")).to be > 10
    end

    it "starts and stops, and converts afterwards", :once do
      running = while_stuck(PF2C_OUT: "out.collapsed") do |toggle|
        toggle.call && await_samples
        toggle.call && await_stillness
      end
      expect(running).to be false
      expect(File.read("out.collapsed")).to include("#stuck").and(satisfy { !_1.include?("#afterwards") })
    end

    it "stops what Ruby has started", :once do
      running = while_stuck(first: "Process.kill('URG', $$)") do |toggle|
        await_samples && toggle.call && await_stillness
      end
      expect(running).to be false
      expect(stacks.ms("#afterwards")).to eq 0
    end
  end

  { "the command" => 1, "its group" => -1 }.each do |target, sign|
    it "is switched once by a signal sent to #{target}", :once do
      program = program_file(<<~RUBY)
        trap("URG") { $stdout.syswrite("\#{Pf2c.running?}\\n") }
        trap("USR1") { burn(20); exit }
        $stdout.syswrite("ready\\n")
        sleep 60
      RUBY
      command = [*Programs::COMMAND, "record", "--toggle-signal", "URG", "--interval-ms", "1", RbConfig.ruby, program]
      IO.popen(command, pgroup: true, err: %i[child out]) do |output|
        expect([output.gets, output.gets]).to match [/kill -URG #{output.pid} /, "ready\n"]
        Process.kill("URG", sign * output.pid)
        expect(output.gets).to eq "true\n"
        Process.kill("USR1", output.pid)
        expect(output.read).to match(/\Apf2c: wrote profile.msgpack/)
      end
    end
  end
end
