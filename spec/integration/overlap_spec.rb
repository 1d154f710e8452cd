# frozen_string_literal: true

RSpec.describe "recordings that overlap", :aggregate_failures, :any_ruby, :programs, :tmpdir do
  # It works under the name that it is given, says so in a file, and ends once there is a file named "go".
  let(:program) { program_file(<<~'RUBY') }
    name, out = ARGV
    Pf2c.start(out:, interval_ms: 1) if out
    eval("def #{name}_work = burn(60)")
    send("#{name}_work")
    File.write("#{name}.ready", "")
    sleep 0.01 until File.exist?("go")
  RUBY

  def together(names, &command)
    program
    runs = names.map { |name| Thread.new { run(*command.call(name)) } }
    eventually { names.all? { File.exist?("#{_1}.ready") } || !runs.all?(&:alive?) }
    File.write("go", "")
    names.zip(runs.map(&:value)).to_h
  ensure
    File.write("go", "")
  end

  def recorder(name, *flags) = [*Programs::COMMAND, "record", "--interval-ms=1", *flags, RbConfig.ruby, program, name]

  def workers_in(file)
    text = file.end_with?(".collapsed") ? File.read(file) : stacks(file).frames.join
    text.scan(/#([a-z])_work/).flatten.uniq.sort
  end

  { "profile.msgpack" => [], "out.collapsed" => %w[-o out.collapsed] }.each do |wanted, flags|
    it "gives each command a file of its own for #{wanted}, and says which" do
      File.write(wanted, "the last run")
      runs = together(%w[a b c]) { recorder(_1, *flags) }
      files = runs.transform_values { _1.errors[/wrote (\S+):/, 1] }

      expect(files.values).to contain_exactly(wanted, wanted.sub(".", "-2."), wanted.sub(".", "-3."))
      expect(files.transform_values { workers_in(_1) }).to eq("a" => %w[a], "b" => %w[b], "c" => %w[c])
      expect(runs.values.map(&:errors).grep(/still recording into #{wanted}, so/).size).to eq 2
      expect(Dir["*.{old,msgpack}"] - files.values).to eq ["#{wanted}.old"]
      expect(File.read("#{wanted}.old")).to eq "the last run"
    end

    it "puts programs that each start a recording together in #{wanted}" do
      runs = together(%w[a b]) { [RbConfig.ruby, "-I#{Programs::ROOT}/lib", "-rpf2c", program, _1, wanted] }
      expect(runs.values).to all(have_attributes(errors: "", status: be_success))
      expect(workers_in(wanted)).to eq %w[a b]
    end
  end

  it "starts though another command puts the file aside just as it is checked" do
    File.write("profile.msgpack", "the last run")
    paths = Pf2c.const_get(:Native)::Paths
    allow(paths).to receive(:writable?).and_wrap_original do |original, path|
      File.rename(path, "#{path}.old") if File.file?(path)
      original.call(path)
    end
    Pf2c.profile(out: "profile.msgpack") { nil }

    expect([File.read("profile.msgpack.old"), tracks.size]).to match ["the last run", be_positive]
  end

  it "keeps a program's samples when it ends while another is still writing the file" do
    File.write("slow.rb", <<~RUBY)
      Pf2c::Profile.prepend(Module.new do
        def save(...)
          File.write("go", "")
          sleep 0.01 until File.exist?("out.collapsed")
          super
        end
      end)
      Pf2c.start(out: "out.collapsed", interval_ms: 1)
      sleep 0.01 until File.exist?("a.ready")
      Pf2c.stop
    RUBY
    ruby = [RbConfig.ruby, "-I#{Programs::ROOT}/lib", "-rpf2c"]
    commands = [[*ruby, "slow.rb"], [*ruby, program, "a", "out.collapsed"]]
    runs = commands.map { |command| Thread.new { run(*command, env: { "PF2C_FLUSH_S" => "100" }) } }.map(&:value)
    expect(runs).to all(have_attributes(errors: "", status: be_success))
    expect(workers_in("out.collapsed")).to eq %w[a]
  end

  it "has each rotating command count its own files" do
    runs = together(%w[a b]) { recorder(_1, "--rotate-s", "86400") }
    expect(runs.values.map(&:errors)).to all(eq("pf2c: wrote profiles: 1 file\n"))
    expect(Dir["profiles/*"].map { workers_in(_1) }).to contain_exactly(%w[a], %w[b])
  end

  it "keeps a command's file between two of its processes, and says that another program wrote into it" do
    File.write("go", "")
    outsider = "env -u RUBYOPT #{RbConfig.ruby} -I#{Programs::ROOT}/lib -rpf2c #{program} b profile.msgpack"
    result = run(*Programs::COMMAND, "record", "sh", "-c", "#{RbConfig.ruby} #{program} a; #{outsider}")
    expect(result.errors).to match(/wrote profile.msgpack: .*\n.*includes another program/)
    expect(workers_in("profile.msgpack")).to eq %w[a b]
  end

  describe "under a preloader" do
    # The first client starts the server, which forks for each job, and ends at the word "stop".
    let(:client) { [RbConfig.ruby, program_file(<<~RUBY)] }
      require "socket"
      def job = burn(100)
      unless File.socket?("server")
        server = UNIXServer.new("server")
        fork do
          Process.daemon(true)
          while server.wait_readable(60) && (client = server.accept).gets != "stop\\n"
            Process.wait(fork { job })
            client.close
          end
        end
      end
      UNIXSocket.open("server") { _1.puts(ARGV.first); _1.read }
    RUBY

    after { run(*client, "stop") if File.socket?("server") }

    def record_client = run(*Programs::COMMAND, "record", "--interval-ms", "1", *client).errors

    it "has the job if the command starts the server, and after that says where the job went" do
      expect(record_client).to match(/\Apf2c: wrote profile.msgpack: .*\n.*outlived the command.*\n\z/)
      expect(stacks.ms("Object#job")).to be_within(30).of(100)
      expect(record_client).to match(/still recording into profile.msgpack.*\n.*not in this profile.*stop it/)
      expect(stacks.ms("Object#job")).to be_within(60).of(200)
    end

    it "says that the job is missing if the server was running before, and only if it ran one" do
      run(*client)
      expect(record_client).to match(/Ruby server that was running before, ran a job .*not in this profile.*stop it/)
      expect(run(*Programs::COMMAND, "record", "-q", RbConfig.ruby, "-e", "1").errors).to eq ""
    end

    it "turns Spring off, unless told otherwise" do
      expect([nil, "0"].map { record("print ENV['DISABLE_SPRING']", env: { "DISABLE_SPRING" => _1 }).output })
        .to eq %w[1 0]
    end
  end
end
