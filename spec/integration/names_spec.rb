# frozen_string_literal: true

RSpec.describe "the names of frames", :programs, :tmpdir do
  include ReportCommands

  def profile(source, **options)
    definitions, work = source.split("# profiled\n")
    arguments = { out: "profile.msgpack", interval_ms: 1, native: false, **options }.inspect
    answer_of("#{definitions}\nPf2c.start(**#{arguments})\n#{work}\nPf2c.stop")
  end

  def report(*) = shown_by("report", *, "profile.msgpack")

  def top(metric = :cpu) = Pf2c::Profile.load("profile.msgpack").top(metric:, limit: nil)

  # Each caller of `work`, with what led to it, less the C methods.
  def paths_to_work(collapsed)
    collapsed.lines.filter_map { _1[/\A<main>;(.*);Object#work\b/, 1]&.gsub(/(Array|Kernel|Proc)#\w+;/, "") }.uniq
  end

  let(:kinds) { <<~RUBY }
    def work = (Array.new(50) { Object.new }; burn(3))
    class Shop
      def nested = [1].each { work; [2].each { work } }
      def rescuing; raise "planned"; rescue RuntimeError; work; end
      def self.make(name) = define_method(name) { work; [1].each { work } }
      %i[apples pears].each { make(_1) }
      %i[early late].each { |name| define_method(name) { proc { work } } }
      define_singleton_method(:open) { work }
      alias same_apples apples
    end
    shop = Shop.new
    stored = [shop.early, shop.late]
    # profiled
    5.times { shop.nested; shop.rescuing; shop.same_apples; shop.pears; Shop.open; stored.each(&:call) }
  RUBY

  it "names blocks after their methods, and the methods of define_method as themselves, in time and in objects",
     :layout do
    profile(kinds, allocations: true, allocation_interval: 1)
    expected = ["Shop#nested;block in Shop#nested", "Shop#rescuing;rescue in Shop#rescuing", "Shop.open",
                "Shop#nested;block in Shop#nested;block (2 levels) in Shop#nested", "Shop#apples", "Shop#pears",
                "Shop#apples;block in Shop#apples", "Shop#pears;block in Shop#pears", "block in Shop#early",
                "block in Shop#late"].map { "Integer#times;block in <main>;#{_1}" }
    expect(paths_to_work(report("--format", "collapsed"))).to match_array(expected)
    expect(paths_to_work(report("--format", "collapsed", "--metric", "objects"))).to match_array(expected)

    # A copy of a profile still knows each block's method.
    report("--from", "0", "-o", "copy.msgpack")
    File.rename("copy.msgpack", "profile.msgpack")
    expect(top.map(&:name).grep(/Shop/))
      .to match_array(%w[Shop#nested Shop#rescuing Shop#apples Shop#pears Shop.open Shop#early Shop#late])
    expect(report("-n", "all")).to include("Shop#nested").and(satisfy { !_1.match?(/ in Shop/) })
  end

  it "keeps the names of blocks and methods that are collected before they are written", :layout do
    profile(<<~RUBY)
      # profiled
      20.times do |round|
        Object.new.tap { _1.instance_eval("define_singleton_method(:made) { [1].each { burn(3) } }", "gone.rb") }.made
        GC.start(full_mark: round.even?)
      end
    RUBY
    expect(stacks.rows.map(&:first).grep(/Object#burn/)).to be_any.and all(include(";made;Array#each;block in made;"))
  end

  it "gives evaluated code its own file and line", :layout do
    profile(<<~'RUBY')
      require "erb"
      PAGE = ERB.new("<h1>\n<% burn(15) %>\n<% [1].each do %>\n<% burn(15) %><% end %>").tap { _1.filename = "page.erb" }
      def render = PAGE.result(binding)
      def configure = Object.new.instance_eval("\nburn(15)", "settings.conf", 40)
      def nameless = eval("burn(15)")
      # profiled
      render; configure; nameless
    RUBY
    expect(report("--group-by", "line", "-n", "all"))
      .to include("page.erb:2 ", "page.erb:4 ", "settings.conf:41 ", "(eval at #{Dir.pwd}/program.rb:5):1 ")
    files = top.select { _1.name == "Object#render" }.map { File.basename(_1.file) }
    expect(files).to contain_exactly("program.rb", "page.erb")
  end

  it "names a compiled template by its path", :any_jit, :layout do
    templates = { "_app_views_v__show_html_erb__4075513398327461_120" => "/srv/app/views/v2/show.html.erb",
                  "_app_views_caf__html_erb___4075513398327461_128" => "/srv/app/views/café.html.erb",
                  "__gems_ui_____app_views_nav_erb__4075513398327461_8" => "/gems/ui-1.0/app/views/nav.erb",
                  "__tilt_16" => "/srv/views/index.erb", "_a__1_2" => "a.rb", "b__4075513398327_1" => "b.rb" }
    profile(<<~RUBY)
      #{templates}.each { |name, path| Object.class_eval("def \#{name} = [1].each { burn(15) }", path) }
      # profiled
      #{templates.keys.join("\n")}
    RUBY
    names = %w[app/views/v2/show.html.erb app/views/café.html.erb app/views/nav.erb views/index.erb Object#_a__1_2
               Object#b__4075513398327_1]
    expect(stacks.frames).to include(*names, *names.map { "block in #{_1}" })
  end

  context "when a gem wraps require", :any_jit, :layout do
    before do
      FileUtils.mkdir_p(%w[gems/thin-1.0/lib gems/big-1.0/lib])
      File.write("gems/big-1.0/lib/big.rb", "def never_called(a)\n#{"  a = [a + 1].max if a.odd?\n" * 4000}end\n")
      File.write("gems/thin-1.0/lib/thin.rb", <<~RUBY)
        module Kernel; alias plain_require require; def require(path) = plain_require(path); end
        def cache = def (RubyVM::InstructionSequence).load_iseq(path) = (burn(30); compile(File.read(path), path))
      RUBY
    end

    { "compiling a file" => "", "the work of a load_iseq hook" => "cache" }.each do |cost, setup|
      it "charges #{cost} to the gem that is loaded" do
        profile(<<~RUBY)
          $VERBOSE = nil; require "./gems/thin-1.0/lib/thin"; #{setup}
          # profiled
          require "./gems/big-1.0/lib/big"; GC.start
        RUBY
        selves = report("--group-by", "gem", "--focus", "Kernel#require").scan(/([\d.]+)% .*% +(\S+)$/)
        expect(selves.first).to match([satisfy { _1.to_f > 50 }, "big"])
        expect(top.find { _1.name == "[load]" }.file).to end_with("big.rb")
        expect(top.filter_map(&:file).grep(/\.rb>/)).to be_empty
      end
    end

    it "tells apart the files that one line loads through a hook" do
      %w[one two].each { File.write("#{_1}.rb", "") }
      profile(<<~RUBY)
        $VERBOSE = nil; require "./gems/thin-1.0/lib/thin"; cache; GC.disable
        # profiled
        %w[./one ./two].each { require _1 }
      RUBY
      loads = top.select { _1.name == "[load]" && _1.self > 10 }
      expect(loads.map { File.basename(_1.file) }).to include("one.rb", "two.rb")
    end
  end

  it "cuts a deep stack of blocks in the middle, however it grew", :layout do
    profile(<<~RUBY)
      def descend(depth) = (burn(3) if depth % 100 == 0; [1].each { descend(depth - 1) } if depth > 0)
      # profiled
      descend(800)
    RUBY
    steps = stacks.rows.flat_map { _1.first.split(";").each_cons(2).to_a }.uniq
    expect(steps.flatten).to include("[truncated]")
    expect(steps.select { _1.last == "block in Object#descend" }.map(&:first) - ["[truncated]"]).to eq ["Array#each"]
  end
end
