# frozen_string_literal: true

RSpec.describe "Markers for require", :any_jit, :programs, :rubygems, :tmpdir do
  def write(files)
    files.each do |path, source|
      FileUtils.mkdir_p(File.dirname(path))
      File.write(path, source)
    end
  end

  def markers_of(source, before: "")
    answer_of(%(#{before}; Pf2c.start(mark_requires: true, out: "profile.msgpack"); #{source}; Pf2c.stop), "-I", "lib")
    Timeline.of_file.markers
  end

  it "shows which file is slow, however it is loaded" do
    write("lib/outer.rb" => 'require_relative "deep/slow"', "lib/deep/slow.rb" => "sleep 0.05",
          "lib/lazy.rb" => "Lazy = 1", "lib/plain.rb" => "", "lib/broken.rb" => "raise 'no'")
    markers = markers_of(<<~RUBY)
      2.times { require "outer" }
      autoload :Lazy, "lazy"
      Lazy.to_s
      Kernel.require "plain"
      require "broken" rescue nil
    RUBY
    expect(markers.map(&:name)).to eq(%w[lib/deep/slow outer lazy plain broken].map { "require #{_1}" })
    slow, outer = markers
    expect(outer).to be_covers(slow)
    expect(slow.to_ms - slow.from_ms).to be >= 50
    expect(markers.map(&:data)).to eq [nil, nil, nil, nil, "failed=true"]
  end

  it "can be asked for in a trap handler, and marks a Ractor's files" do
    write("lib/plain.rb" => "", "lib/far.rb" => "")
    answer_of(<<~RUBY, "-I", "lib", "-W0")
      trap("USR1") { Pf2c.start(mark_requires: true, out: "profile.msgpack") }
      Process.kill("USR1", Process.pid)
      sleep 0.01 until Pf2c.running?
      require "plain"
      Ractor.new { require "far" }.then { _1.respond_to?(:value) ? _1.value : _1.take } if RUBY_VERSION >= "3.4"
      Pf2c.stop
    RUBY
    expect(Timeline.of_file.names.uniq).to eq ["require plain", *("require far" if RUBY_VERSION >= "3.4")]
  end

  it "leaves what the program does as it was" do
    write("lib/warns.rb" => 'warn "old", uplevel: 2', "real/linked.rb" => 'p require_relative("beside")',
          "real/beside.rb" => "", "lib/a.rb" => "", "lib/b.rb" => "", "lib/c.rb" => "", "lib/d.rb" => "")
    File.symlink("../real/linked.rb", "lib/linked.rb")
    source = <<~RUBY
      require "pathname"
      Pf2c.start(mark_requires: ENV["MARK"])
      def attempt = p((yield rescue $!))
      def attempt_load = attempt { begin; yield; rescue LoadError => e; [e.message, e.path]; end }
      p require("warns"), require("warns"), require("linked"), require(Pathname("a"))
      p eval('require_relative "b"', binding, "lib/imagined.rb"), ["lib/c"].map { send(:require_relative, _1) }
      p Kernel.require_relative("lib/d"), 1.respond_to?(:require), Kernel.respond_to?(:require), method(:require).arity
      [nil, "missing", "a\\0"].each { |bad| attempt_load { require bad }; attempt_load { require_relative bad } }
      attempt_load { eval('require_relative "b"') }
    RUBY
    plain, marked = %w[false true].map { run_ruby(source, "-rpf2c", "-I", "lib", env: { "MARK" => _1 }) }
    expect(plain).to have_attributes(status: be_success, errors: include("warning: old"))
    expect(marked).to have_attributes(output: plain.output, errors: plain.errors, status: be_success)
  end

  describe "beside Bundler, Bootsnap and Zeitwerk", :once do
    let(:libraries) { <<~RUBY }
      require "bundler/inline"
      gemfile { %w[bootsnap zeitwerk].each { gem _1 } }
      Bootsnap.setup(cache_dir: "cache", compile_cache_yaml: false)
      Zeitwerk::Loader.new.tap { _1.push_dir("app") }.setup
    RUBY
    let(:work) { "$LOAD_PATH << File.expand_path('more'); require 'plain'; Shop::Cart.name" }

    before { write("app/shop/cart.rb" => "class Shop::Cart; end", "more/plain.rb" => "") }

    it "marks each file once, when they are set up first" do
      expect(markers_of(work, before: libraries).map(&:name))
        .to eq ["require plain", "require app/shop", "require app/shop/cart"]
    end

    it "marks each file once, when they are set up later" do
      expect(markers_of("#{libraries}; #{work}").map(&:name).last(2)).to eq ["require more/plain",
                                                                             "require app/shop/cart"]
    end
  end
end
