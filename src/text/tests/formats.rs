//! Small files in the manner of instruments and simulation codes, which read without a warning.

use super::reads;

// Declared missing marks.
reads! {
    a_grid: "ncols 3\nnrows 2\nNODATA_value 0\n4 0 6\n0 2 9\n", => "c1: 4 NaN | c2: NaN 2 | c3: 6 9";
    a_grid_as_wide_as_its_settings: "nodata_value -1\n-1 5\n7 3\n", => "c1: NaN 7 | c2: 5 3";
    a_grid_under_skipped_rows: "nrows 2\nNODATA_value 0\n4 0 6\n0 2 9\n", with "--skip-rows=2", => "c1: 4 NaN | c2: NaN 2 | c3: 6 9";
    a_mark_in_a_comment: "# missing_value: -1e20\n3.25\n-1e20\n", => "c1: 3.25 NaN";
    a_huge_mark_with_fewer_digits: "NODATA_value -3.40282346639e+038\n-3.402823e+038 1.5\n2 -3.4028235e38\n", => "c1: NaN 2 | c2: 1.5 NaN";
    a_huge_mark_with_more_digits: "# _FillValue = 9.96921e36\n9.969209968386869e+36\n1.5\n", => "c1: NaN 1.5";
    one_mark_spelt_twice: "# _FillValue = -99\n# missing_value = -99.0\n-99\n1.5\n", => "c1: NaN 1.5";
    a_bad_flag: "# bad_flag = -9.990e-29\n*END*\n1 -9.990e-29\n2 4.5\n", => "c1: 1 2 | c2: NaN 4.5";
    a_mark_that_is_text: "# Missing value code: MM\nt v\n1 MM\n2 4.5\n", => "t: 1 2 | v: NaN 4.5";
    a_count_of_missing_values: "# Missing values: 2\n# Rows: 3\n2\n0.5\n4.5\n", => "c1: 2 0.5 4.5";
    a_null_that_is_an_offset: "# Null value: 0\n0\n0.5\n", => "c1: 0 0.5";
    a_mark_kept_on_request: "NODATA_value 0\n0 3 1\n8 0 2\n", with "--no-auto-missing", => "c1: 0 8 | c2: 3 0 | c3: 1 2";
    a_well_log: "~V\nVERS. 2.0 :\n~W\nNULL. -999.25 : none\n~C\nDEPT.M : 1 depth\nGR.API : 2 gamma\n~ASCII Log Data\n10.5 -999.25\n11.0 40\n",
        => "DEPT: 10.5 11 | GR: NaN 40";
}

// Lines that are not rows.
reads! {
    a_count_of_the_points: "2\n0.5 1.5 2.5\n3.5 4.5 5.5\n", => "c1: 0.5 3.5 | c2: 1.5 4.5 | c3: 2.5 5.5";
    a_count_of_words_and_their_length: "2 3\nup .1 .2 .3\ndown .4 .5 .6\n", => "c2: 0.1 0.4 | c3: 0.2 0.5 | c4: 0.3 0.6";
    format_codes: "well\tnote\tlevel\n12s\t5s\t10n\n30\t\t4.5\n31\tP\t5.5\n", => "well: 30 31 | level: 4.5 5.5";
    fortran_format_codes: "n x\nI5 F8.3\n1 2.5\n", => "n: 1 | x: 2.5";
    a_footer_with_years: "when,P\n20240301:0900,4.5\n20240301:1000,5.5\n\nP: power\n\nSunCalc (c) A Lab, 2011-2024\n", => "P: 4.5 5.5";
    a_footer_that_is_a_credit: "1.5 2\n2.5 3\nCopyright 2024\n", => "c1: 1.5 2.5 | c2: 2 3";
    a_log_that_ends_in_timings: "Step T\n0 3.0\n50 1.6\nLoop time of 0.2 on 1 procs\n99.8% CPU use with 1 MPI tasks\n", => "Step: 0 50 | T: 3 1.6";
    a_summary_after_the_rows: "t,v\n1,2.5\n2,3.5\nSummary\nwhat,low,high\nt,1,2\nv,2.5,3.5\n", => "t: 1 2 | v: 2.5 3.5";
    a_state_is_no_statistic: "state,v\nSC,1.5\nSD,2.5\n", => "v: 1.5 2.5";
    a_table_of_statistics: "what,v\nmean,1.5\nsd,2.5\n", => "v: 1.5 2.5";
    a_remark_among_the_rows: "# t v\n5 0.5\n# resumed here\n6 1.5\n", => "t: 5 6 | v: 0.5 1.5";
    a_short_last_number_among_uneven_ones: "0.75\n1.5\n2", => "c1: 0.75 1.5 2";
    a_whole_last_number_without_a_line_end: "1.250\n1.375\n1.500\n1.625", => "c1: 1.25 1.375 1.5 1.625";
    an_integer_that_starts_a_curve: "1\n1.5\n2.25\n3.375\n5.0625\n", => "c1: 1 1.5 2.25 3.375 5.0625";
}

// Names.
reads! {
    fields: "#! FIELDS time phi psi\n#! SET min_phi -pi\n0 1.5 2\n", => "time: 0 | phi: 1.5 | psi: 2";
    variables: "TITLE = \"wing\"\nVARIABLES = \"x, m\",\"Cp\"\nZONE I=2\n0 1.5\n1 2.5\n", => "x, m: 0 1 | Cp: 1.5 2.5";
    bare_variables: "variables=x,u,v\n0 1.5 2\n", => "x: 0 | u: 1.5 | v: 2";
    scan_labels: "#S 1 ascan\n#N 3\n#L Two Theta  Monitor  Det\n10.5 100 7\n", => "Two Theta: 10.5 | Monitor: 100 | Det: 7";
    a_dump_of_atoms: "ITEM: ATOMS id x y\n1 0.5 1.5\n2 2.5 3.5\n", => "id: 1 2 | x: 0.5 2.5 | y: 1.5 3.5";
    a_count_of_columns_is_no_name: "# Columns: 1\n0.5\n", => "c1: 0.5";
    a_line_for_each_name: "# name 0 = prDM: Pressure [db]\n# name 1 = sal00: Salinity\n# span 0 = 1, 2\n1 35.5\n", => "prDM: 1 | sal00: 35.5";
    a_catalogue: "#  1 NUMBER   Running number\n#  2 FLUX_ISO Isophotal flux\n1 2.5\n", => "NUMBER: 1 | FLUX_ISO: 2.5";
    numbered_remarks: "# 1. Warm the lamp first\n# 2. Close the lid\n1 2.5\n", => "c1: 1 | c2: 2.5";
    a_counted_list: "Drill holes\n2\nEast\nGold grade\n1.5 2\n3.5 4\n", => "East: 1.5 3.5 | Gold grade: 2 4";
    properties: "ply\nelement vertex 2\nproperty float x\nproperty float y\nend_header\n.5 1\n1.5 2\n", => "x: 0.5 1.5 | y: 1 2";
    legends: "@ xaxis label \"Time (ps)\"\n@ s0 legend \"Bond\"\n@ s1 legend \"Angle\"\n0 4.5 5.5\n", => "Time (ps): 0 | Bond: 4.5 | Angle: 5.5";
    a_banner_above_a_plot: "# Great Red Owls\n#\n@ title \"Density\"\n@TYPE xy\n1 4.5 5.5\n", => "c1: 1 | c2: 4.5 | c3: 5.5";
    a_sentence_above_the_rows: "# written by hand\n1 4.5 5.5\n", => "c1: 1 | c2: 4.5 | c3: 5.5";
    one_numbered_channel: "x-axis,1\nsecond,Volt\n0,1.5\n1,2.5\n", => "x-axis: 0 1 | 1: 1.5 2.5";
    a_setting_is_no_channel: "Model,X2\nChannels,1\nms,mV\n0,1.5\n1,2.5\n", => "ms: 0 1 | mV: 1.5 2.5";
    settings_beside_the_names: "X,CH1,CH2,Start,Increment,\nSequence,Volt,Volt,-6e-03,1e-05\n0,1.5,2.5,\n1,3.5,4.5,\n",
        => "X: 0 1 | CH1: 1.5 3.5 | CH2: 2.5 4.5";
    assignments_are_no_names: "ZONE T=\"b\", I=2, F=POINT\n0 1.5 2\n1 2.5 3\n", => "c1: 0 1 | c2: 1.5 2.5 | c3: 2 3";
    values_of_one_key_are_names: "x T=3 T=4\n0 1.5 2\n", => "x: 0 | T=3: 1.5 | T=4: 2";
    names_in_brackets: "(\"Step\" \"lift\")\n1 0.5\n2 0.75\n", => "Step: 1 2 | lift: 0.5 0.75";
    units_and_processing: "\"TOA5\",\"mast\",\"CR300\"\n\"TIME\",\"Rain\",\"Gust\"\n\"TS\",\"inch\",\"knots\"\n\"\",\"Tot\",\"Max\"\n\"2024-05-01 00:00:00\",0.5,9\n",
        => "Rain: 0.5 | Gust: 9";
    names_continued_below: "Epoch,Steps,Level\n,,(1=low)\n,,(2=high)\n0,12,1\n1,30,2\n", => "Epoch: 0 1 | Steps: 12 30 | Level: 1 2";
    names_and_units_in_comments: "#YY MM WDIR\n#yr mo degT\n2024 05 280\n", => "YY: 2024 | MM: 5 | WDIR: 280";
}

// Separators and arrangements.
reads! {
    a_stray_quote_mark: "a .5 .6\n\"Go .7 .8\nb .9 .1\n", => "c2: 0.5 0.7 0.9 | c3: 0.6 0.8 0.1";
    blanks_between_thousands: "t\tm\n0\t1 200,50\n1\t999,25\n2\t2 000\n", => "t: 0 1 2 | m: 1200.5 999.25 2000";
    blanks_between_fields: "0 1 200,50\n1 1 300,25\n", => "c1: 0 1 | c2: 1 1 | c3: 200.5 300.25";
    apostrophes_between_thousands: "n;v\n0;1'200.50\n1;-2\u{2019}000\u{2019}000\n", => "n: 0 1 | v: 1200.5 -2000000";
    pairs_in_brackets: "1.5 (0.5,-2.5)\n2.5 (4.5,6.5)\n", => "c1: 1.5 2.5 | c2: 0.5 4.5 | c3: -2.5 6.5";
    integers_in_brackets: "1 [2,3]\n4 [5,6]\n", => "c1: 1 4 | c2: 2 5 | c3: 3 6";
    decimal_commas_in_a_vector: "0,5 (1,5 2,5)\n1,5 (3,5 4,5)\n", => "c1: 0.5 1.5 | c2: 1.5 3.5 | c3: 2.5 4.5";
    a_complex_pair_after_a_tab: "1e3\t0.5,-0.25\n2e3\t1.5,0.75\n", => "c1: 1000 2000 | c2: 0.5 1.5 | c3: -0.25 0.75";
    one_y_to_each_x: "##XYDATA=(X++(Y..Y))\n600 .1\n601 .2\n", => "c1: 600 601 | c2: 0.1 0.2";
    rows_that_share_lines: "# x y\n1 2 3\n4 5 6 # end\n", with "--row-length=2", => "x: 1 3 5 | y: 2 4 6";
    padding_to_the_names: "a,b,c\n1\n2,3\n", with "--pad", => "a: 1 2 | b: NaN 3 | c: NaN NaN";
    padding_leaves_a_footer: "id,a,b\nx,1\ny,2,3\nDone\n", with "--pad", => "a: 1 2 | b: NaN 3";
}
