# frozen_string_literal: true

RSpec.describe "a recording whose way to its file is cut", :aggregate_failures, :any_ruby, :programs, :tmpdir do
  def pf2c_record(source, *flags, env: {})
    run(*Programs::COMMAND, "record", "--interval-ms", "1", "--flush-s", "0.05", *flags, *ruby_command,
        program_file("def work = burn(100)\n#{source}"), env:)
  end

  def be_whole = have_attributes(errors: /\Apf2c: wrote .*\n\z/, status: be_success)

  def have_lost(reason)
    have_attributes(errors: /\Apf2c: \S+ is incomplete: samples of process \d+ were lost: .*#{reason}.*\n\z/,
                    status: have_attributes(exitstatus: 1))
  end

  describe "by a full disk" do
    it "is told by the command if only a child met it, though there is room again at the end" do
      source = "with_disk(:full) { Process.wait(fork { work }) }"
      expect(pf2c_record(source, env: NativePrograms.bad_disk)).to have_lost("No space left")
    end

    it "is whole if there is room again in time" do
      expect(pf2c_record("with_disk(:full) { work }", env: NativePrograms.bad_disk)).to be_whole
      expect(stacks.ms("Object#work")).to be > 80
    end

    it "is told for a rotating recording, and for one that is converted" do
      source = "Process.wait(fork { Process.setrlimit(:FSIZE, 1); work })"
      expect([%w[--rotate-s 60], %w[-o out.txt]].map { pf2c_record(source, *_1) }).to all(have_lost("too large"))
      expect(File.read("out.txt")).to include("Hottest")
    end
  end

  it "is put back if the program deletes its file" do
    expect(pf2c_record("work; File.unlink('profile.msgpack'); work")).to be_whole
    expect(stacks.ms("Object#work")).to be > 160
  end

  it "is told if a program cannot join" do
    expect(pf2c_record("system({ 'PF2C_JOIN' => 'missing' }, RbConfig.ruby, '-e', '1')")).to have_lost("No such file")
  end

  describe "by setuid or chroot" do
    before do
      skip "it needs root" unless Process.euid.zero?
      Dir.mkdir("jail")
    end

    let(:into_next_period) { "work; sleep 1.01 - Time.now.subsec; work" }

    { "setuid" => "Process::Sys.setuid(65_534)", "chroot" => "Dir.chroot('jail')" }.each do |name, step|
      it "goes on after #{name}, in a child and in the first process" do
        source = "Process.wait(fork { #{step}; #{into_next_period} }); #{step}; #{into_next_period}"
        [%w[-o one.msgpack], %w[-o many --rotate-s 1]].each do |flags|
          expect(pf2c_record(source, *flags)).to be_whole
          expect(stacks(flags[1]).ms("Object#work")).to be_within(15).percent_of(400)
        end
        expect(Dir.children("jail")).to be_empty
      end

      it "gives a rotating recording's profile at the stop after #{name}" do
        expect(answer_of(<<~RUBY)).to be > 80
          require "json"
          def work = burn(100)
          Pf2c.start(out: "many", rotate_s: 86_400, interval_ms: 1)
          #{step}
          work
          answer Pf2c.stop.stats[:cpu_ms]
        RUBY
      end

      it "is told if the program has closed its descriptors too, after #{name}", :linux do
        { "profile.msgpack" => [], "profiles/*.msgpack" => %w[--rotate-s 60] }.each do |files, flags|
          source = "sleep 0.01 until Dir[#{files.dump}].any? { File.size?(_1) }; sleep 0.01; #{step}
                    (100..110).each { IO.for_fd(_1).close rescue nil }; work"
          expect(pf2c_record(source, *flags)).to have_lost("(closed by|Permission)")
        end
      end
    end

    it "keeps a file that it cannot rotate within the limit, and tells" do
      source = "Process::Sys.setuid(65_534); 40.times { Pf2c.mark(:big, text: Random.bytes(500).unpack1('H*')) }"
      expect(pf2c_record(source, "--rotate-s", "60", "--max-disk-mb", "0.01")).to have_lost("Permission denied")
      expect(Dir["profiles/*"].sum { File.size(_1) }).to be <= 10_000
    end
  end
end
